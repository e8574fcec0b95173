"""Files and data sets: reading, checking, training with validation and scoring, held to the command line."""

import copy
import gc
import itertools
import json
import os
import shutil
import signal
import subprocess
import tempfile
import unittest
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
from test_package import TINY, street

import voxelnet
from voxelnet import _points

FRAMES = [street(seed) for seed in range(6)]


def write_site(name, change=lambda points: points):
    """Four frames to train on and two to score, as tables whose points also have a time."""
    site = FOLDER / name
    for part in ("points", "labels", "ImageSets"):
        (site / part).mkdir(parents=True)
    for index, frame in enumerate(FRAMES):
        rows = np.column_stack([change(frame.points), np.linspace(0, 1, len(frame.points), dtype=np.float32)])
        np.savetxt(site / f"points/{index}.csv", rows, "%.9g", ",", header="x,y,z,reflectivity,time", comments="")
        (site / f"labels/{index}.txt").write_text(" ".join(map(str, [*frame.boxes[0], "Car\n"])))
    (site / "ImageSets/val.txt").write_text("4\n5\n")
    return site


def command(*arguments):
    """The last line that it prints with --json."""
    line = [os.environ["VOXELNET"], *arguments, "--json"]
    return json.loads(subprocess.run(line, capture_output=True, check=True).stdout.splitlines()[-1])


def setUpModule():
    global FOLDER, SITE, DATA, OPTIONS, MODEL
    FOLDER = Path(tempfile.mkdtemp())
    unittest.addModuleCleanup(shutil.rmtree, FOLDER)
    os.environ["XDG_CACHE_HOME"] = str(FOLDER / "cache")
    warnings.simplefilter("error")
    warnings.filterwarnings("ignore", "too few objects|nothing was detected")

    (FOLDER / "tiny.json").write_text(json.dumps({"preset": "paper", **TINY}, default=list))
    OPTIONS = voxelnet.TrainingOptions(config=FOLDER / "tiny.json", batch=1, steps=8, val_every=4, threads=1)
    SITE = write_site("site")
    DATA = voxelnet.Dataset(SITE)
    MODEL = voxelnet.train(DATA, FOLDER / "run", replace(OPTIONS, steps=200, val_every=100, augment=False, iou=0.25))


class Reading(unittest.TestCase):
    def test_a_cloud_has_the_files_numbers_with_the_features_that_are_asked_for(self):
        np.testing.assert_array_equal(voxelnet.read_cloud(SITE / "points/0.csv"), FRAMES[0].points)
        timed = voxelnet.read_cloud(SITE / "points/0.csv", extra_features=["time"])
        np.testing.assert_array_equal(timed[:, 4], np.linspace(0, 1, 1800, dtype=np.float32))
        np.testing.assert_array_equal(DATA.split(extra_features=["time"])[0].points, timed)

        np.save(FOLDER / "bare.npy", FRAMES[0].points[:, :3])
        np.testing.assert_array_equal(voxelnet.read_cloud(FOLDER / "bare.npy"), FRAMES[0].points[:, :3])

    def test_an_arrays_fields_are_chosen_as_a_files_are(self):
        roles = (*_points.COORDINATES, _points.INTENSITY)
        headers = [("i", "x", "y", "z"), ("i", "X", "Y", "Z", "Scalar_Intensity")]
        for role, aliases in enumerate(roles):
            others = [each[0] for each in roles if each is not aliases]
            headers += [(*others[:role], *pair, *others[role:]) for pair in itertools.permutations(aliases, 2)]
        for header in headers:
            records = np.arange(2.0 * len(header)).view([(name, "f8") for name in header])
            np.savetxt(FOLDER / "named.csv", records, "%g", ",", header=",".join(header), comments="")
            _arrays, scan = _points.points_of(records)
            np.testing.assert_array_equal(_points.array_of(scan, 0), voxelnet.read_cloud(FOLDER / "named.csv"), header)

    def test_extra_features_reach_the_library_from_columns_and_from_fields(self):
        rows = np.arange(12.0).reshape(2, 6)
        names = ("Time", "x", "y", "z", "ring", "reflectivity")
        records = rows[:, [4, 0, 1, 2, 5, 3]].copy().view([(name, "f8") for name in names])
        for points in (rows, records):
            _arrays, scan = _points.points_of(points, ["time", "ring"])
            np.testing.assert_array_equal(_points.array_of(scan, 2), rows)
        self.assertRaisesRegex(ValueError, "N x 5.*intensity, time", _points.points_of, rows[:, :4], ["time"])
        self.assertRaisesRegex(ValueError, "no field named echo", _points.points_of, records, ["echo"])

    def test_a_split_is_a_sequence_of_frames_that_outlasts_its_data_set(self):
        archive = shutil.make_archive(FOLDER / "packed", "zip", SITE)
        val = copy.copy(voxelnet.Dataset(archive, cache=FOLDER / "other cache").split("val"))
        gc.collect()
        self.assertEqual((val.ids, DATA.split("train").ids, len(DATA.split())), (("4", "5"), tuple("0123"), 6))
        for frame in (val[1], val[-1], val["5"], val[1:][0], list(val)[1]):
            np.testing.assert_array_equal(frame.points, FRAMES[5].points)
            np.testing.assert_allclose(frame.boxes, FRAMES[5].boxes, atol=1e-6)
            self.assertEqual(list(frame.labels), ["Car"])
        self.assertEqual(DATA.split(labels=False)[0].boxes.shape, (0, 7))

    def test_a_class_map_renames_labels(self):
        for renamings in ({"ca*": "Van"}, "Car=Van"):
            self.assertEqual(list(voxelnet.Dataset(SITE, class_map=renamings).split()[0].labels), ["Van"])
        self.assertRaisesRegex(ValueError, "comma", voxelnet.Dataset, SITE, class_map={"Car,Van": "Car"})

    def test_a_notice_is_a_warning_of_the_callers_line(self):
        site = write_site("spoilt")
        (site / "labels/2.txt").write_text("1 2 three\n")
        self.assertRaisesRegex(ValueError, "2.txt", voxelnet.Dataset(site).split)
        with self.assertWarnsRegex(UserWarning, "2.txt") as caught:
            self.assertNotIn("2", voxelnet.Dataset(site).split(skip_unreadable=True).ids)
        self.assertEqual(caught.filename, __file__)

    def test_mistakes_raise_the_usual_errors_with_the_cause(self):
        for error, words, mistake in (
            (OSError, "absent", lambda: voxelnet.read_cloud(FOLDER / "absent.pcd")),
            (ValueError, "echo", lambda: voxelnet.read_cloud(SITE / "points/0.csv", extra_features=["echo"])),
            (ValueError, "list of names", lambda: voxelnet.read_cloud(SITE / "points/0.csv", extra_features="time")),
            (OSError, "absent", lambda: voxelnet.Dataset(FOLDER / "absent")),
            (IndexError, "range", lambda: DATA.split()[6]),
            (KeyError, "9", lambda: DATA.split()["9"]),
            (TypeError, "Dataset", lambda: voxelnet.check(SITE)),
            (TypeError, "Dataset", lambda: voxelnet.plan(SITE)),
            (ValueError, "val_every is for a Dataset", lambda: voxelnet.plan(FRAMES, OPTIONS)),
            (ValueError, "list of names", lambda: voxelnet.plan(DATA, replace(OPTIONS, classes="Car"))),
            (
                ValueError,
                "0.txt: is not a conf",
                lambda: voxelnet.plan(DATA, replace(OPTIONS, config=SITE / "labels/0.txt")),
            ),
            (ValueError, '"none"', lambda: voxelnet.Detector(MODEL, intensity_scale="255")),
            (ValueError, "^iou names Bus", lambda: voxelnet.evaluate(DATA, MODEL, iou={"Bus": 0.5})),
            (ValueError, "either a model or results", lambda: voxelnet.evaluate(DATA, MODEL, results=SITE)),
            (ValueError, "for a model", lambda: voxelnet.evaluate(DATA, results=SITE, min_score=0.5)),
        ):
            self.assertRaisesRegex(error, words, mistake)


class Checking(unittest.TestCase):
    def test_a_wrong_scale_is_found_and_mended_as_on_the_command_line(self):
        site = write_site("bright", lambda points: points * [1, 1, 1, 255])
        data = voxelnet.Dataset(site)
        report = voxelnet.check(data, OPTIONS)
        self.assertEqual(report.details, command("check", site, "--config", OPTIONS.config))
        self.assertIsNone(report.config)
        self.assertRegex(str(report), r"(?s)problem: .*intensity_scale=255.*check\(fit=True\)")

        fitted = voxelnet.check(data, OPTIONS, fit=True)
        command("check", site, "--config", OPTIONS.config, "-o", FOLDER / "fitted.json")
        self.assertEqual(fitted.config, json.loads((FOLDER / "fitted.json").read_text()))
        self.assertEqual([each.kind for each in fitted.findings if each.mended][:1], ["intensity_scale"])

    def test_what_is_stated_is_not_fitted(self):
        options = replace(OPTIONS, intensity_scale="none", sensor_height=1.6, range=[0, -16, -3, 32, 16, 1])
        config = voxelnet.check(DATA, options, fit=True).config
        self.assertEqual((config["sensor"]["intensity_scale"], config["sensor"]["height"]), (1e12, 1.6))
        self.assertEqual(config["range"], options.range)

    def test_data_with_nothing_to_learn_is_a_verdict_and_no_exception(self):
        report = voxelnet.check(voxelnet.Dataset(write_site("millimetres", lambda points: points * 1000)), fit=True)
        self.assertEqual((report.trainable, report.config), (False, None))
        self.assertIn("fatal", [finding.severity for finding in report.findings])


class Training(unittest.TestCase):
    def test_a_run_gives_the_command_lines_models_and_scores_when_it_is_due(self):
        options = replace(OPTIONS, classes=["Car"], intensity_scale="none", checkpoint="block", paste_from=DATA, seed=3)
        with voxelnet.Trainer(DATA, FOLDER / "ours", options) as trainer:
            self.assertEqual([step.step for step in trainer if step.mean_ap is not None], [4, 8])
        same = ["--batch=1", "--steps=8", "--val-every=4", "--classes=Car", "--intensity-scale=none", "--seed=3"]
        command("train", SITE, "-o", FOLDER / "theirs", "--config", OPTIONS.config, "--paste-from", SITE, *same)
        self.assertEqual(trainer.best_model.name, "best.safetensors")
        for model in (trainer.model, trainer.best_model):
            self.assertEqual(model.read_bytes(), (FOLDER / "theirs" / model.name).read_bytes())

    def test_several_sets_are_trained_on_by_their_weights_and_sensors(self):
        low = voxelnet.Dataset(write_site("low", lambda points: points + [0, 0, 1, 0]))
        first = voxelnet.TrainingSet(DATA)
        second = voxelnet.TrainingSet(low, weight=2, sensor=voxelnet.Sensor(height=0.73), sector=(-90, 90))
        options = replace(OPTIONS, val_every=0, steps=None, epochs=1)
        self.assertEqual(voxelnet.plan([first, second], options).steps, 12)
        self.assertEqual(voxelnet.plan([first, replace(second, gives="objects")], options).steps, 4)

        others = (second, replace(second, sensor=voxelnet.Sensor(height=0.8)), replace(second, sector=(-40, 40)))
        runs = [voxelnet.train([first, each], FOLDER / f"mix {i}", options) for i, each in enumerate(others)]
        self.assertEqual(len({run.read_bytes() for run in runs}), 3)
        self.assertRaisesRegex(TypeError, "TrainingSet", voxelnet.plan, [DATA, low], options)
        self.assertRaisesRegex(ValueError, "weight", voxelnet.plan, [first, replace(second, weight=0)], options)

    def test_a_split_is_planned_as_its_data_set_is(self):
        options = replace(OPTIONS, val_every=0, steps=None, epochs=3)
        self.assertEqual([voxelnet.plan(each, options).steps for each in (DATA, DATA.split("train"))], [12, 12])

    def test_a_model_with_an_extra_feature_learns_the_same_from_files_and_from_arrays(self):
        config = {"preset": "paper", **TINY, "extra_features": "time"}
        options = replace(OPTIONS, config=config, val_every=0, augment=False)
        frames = DATA.split("train", extra_features=["time"])
        model = voxelnet.train(DATA, FOLDER / "timed files", options)
        self.assertEqual(voxelnet.train(frames, FOLDER / "timed arrays", options).read_bytes(), model.read_bytes())
        voxelnet.train(frames, FOLDER / "timed arrays", voxelnet.TrainingOptions(steps=9), resume=True)
        self.assertEqual(voxelnet.plan(frames, voxelnet.TrainingOptions(model=model, steps=3)).steps, 3)

        detector, points = voxelnet.Detector(model, min_score=0), frames[0].points
        self.assertEqual(detector.extra_features, ("time",))
        self.assertNotEqual(detector.detect(points).scores[0], detector.detect(points * [1, 1, 1, 1, 0]).scores[0])
        self.assertRaisesRegex(ValueError, "N x 5.*time", detector.detect, points[:, :4])

    def test_a_run_that_saves_at_every_step_loses_none(self):
        trainer = voxelnet.Trainer(DATA, FOLDER / "careful", replace(OPTIONS, save_every=0, val_every=0))
        trainer.step()
        trainer.close()
        with voxelnet.Trainer(DATA, FOLDER / "careful", resume=True) as resumed:
            self.assertEqual((resumed.steps_left, resumed.best_model), (7, resumed.model))

    def test_ctrl_c_at_any_report_of_progress_saves_a_run_that_resumes_to_the_same_weights(self):
        heard = []
        whole = voxelnet.train(
            voxelnet.Dataset(SITE, progress=lambda *each: heard.append(each)), FOLDER / "all", OPTIONS
        )
        self.assertEqual(heard[-1], ("training", 8, 8))
        self.assertGreater(len(heard), 8)

        self.addCleanup(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler))
        for moment in range(len(heard)):
            count = itertools.count(-moment)
            folder = FOLDER / f"broken {moment}"
            with self.assertRaises(KeyboardInterrupt):
                data = voxelnet.Dataset(
                    SITE, progress=lambda *_, n=count: next(n) or signal.raise_signal(signal.SIGINT)
                )
                voxelnet.train(data, folder, OPTIONS)
            self.assertEqual(voxelnet.train(DATA, folder, OPTIONS, resume=True).read_bytes(), whole.read_bytes())


class Scoring(unittest.TestCase):
    def test_a_model_scores_as_on_the_command_line(self):
        scores = voxelnet.evaluate(DATA, MODEL, iou={"Car": 0.25}, threads=1)
        self.assertGreater(scores.mean_ap, 0)
        self.assertEqual(scores.details, command("eval", SITE, "--model", MODEL, "--iou", "Car=0.25"))
        self.assertEqual(voxelnet.evaluate(DATA, MODEL, iou=0.25, min_score=1).mean_ap, 0)

    def test_a_model_that_estimates_its_sensor_scores_as_on_the_command_line(self):
        options = replace(OPTIONS, model=MODEL, config={"estimate": {"height": True}}, steps=1, val_every=0)
        model = voxelnet.train(DATA, FOLDER / "estimating", replace(options, augment=False))
        site = write_site("sunk", lambda points: points - [0, 0, 1.5, 0])
        for index, frame in enumerate(FRAMES):
            box = frame.boxes[0] - [0, 0, 1.5, 0, 0, 0, 0]
            (site / f"labels/{index}.txt").write_text(" ".join(map(str, [*box, "Car\n"])))

        data = voxelnet.Dataset(site)
        scores = voxelnet.evaluate(data, model, iou=0.25)
        self.assertEqual(scores.details, command("eval", site, "--model", model, "--iou", "0.25"))
        with self.assertWarnsRegex(UserWarning, "sensor_height"):
            self.assertLess(voxelnet.evaluate(data, model, iou=0.25, sensor="fixed").mean_ap, scores.mean_ap)

    def test_results_that_are_the_labels_score_full_marks(self):
        (FOLDER / "results").mkdir()
        for path in (SITE / "labels").iterdir():
            (FOLDER / "results" / path.name).write_text(path.read_text().replace("\n", " 0.9\n"))
        (FOLDER / "ids.txt").write_text("\n".join("012345"))
        scores = voxelnet.evaluate(DATA, results=FOLDER / "results", split=FOLDER / "ids.txt")
        self.assertEqual((scores.mean_ap, scores.details["frames"]), (100, 6))

    def test_the_command_lines_words_are_understood(self):
        self.assertEqual(voxelnet.Detector("shipped").classes, voxelnet.Detector().classes)
        points = FRAMES[0].points
        blind = voxelnet.Detector(MODEL, intensity_scale="none", min_score=0).detect(points * [1, 1, 1, 255])
        np.testing.assert_allclose(
            blind.scores, voxelnet.Detector(MODEL, min_score=0).detect(points[:, :3]).scores, atol=1e-5
        )


class Nuscenes(unittest.TestCase):
    def test_its_arguments_reach_the_library(self):
        site = write_site("no-tables")
        with self.assertRaisesRegex(ValueError, "needs its pose"):
            voxelnet.Dataset(site, sweeps=2).split()
        with self.assertRaisesRegex(ValueError, "none of nuScenes' tables"):
            voxelnet.evaluate(voxelnet.Dataset(site), results=site / "labels", metric="nuscenes")
        with self.assertRaisesRegex(ValueError, "from 1 to 32"):
            voxelnet.Dataset(site, sweeps=-1)


if __name__ == "__main__":
    unittest.main()

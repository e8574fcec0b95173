"""The package, over this build's library, on simulated streets and a tiny network."""

import copy
import gc
import json
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
import unittest
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np

import voxelnet

TINY = {
    "range": [0, -8, -3, 16, 8, 1],
    "voxels": {"size": np.array([0.5, 0.5, 1]), "max_points": 8},
    "classes": [{"name": "Car", "size": [3.9, 1.6, 1.56], "z": -1, "positive_iou": 0.5, "negative_iou": 0.5}],
    "encoder": {"widths": [4, 8]},
    "middle": [{"channels": 8, "stride_zyx": [2, 1, 1]}],
    "stages": [{"channels": 16, "layers": 2, "stride": 2, "up": {"channels": 16, "kernel": 1, "stride": 1}}],
    "optimiser": {"rate": 0.02},
    "suppression": {"min_score": 0.05},
}
OPTIONS = voxelnet.TrainingOptions(preset="paper", config=TINY, batch=1, steps=200, augment=False, threads=1)


def street(seed):
    random = np.random.default_rng(seed)
    box = np.array([random.uniform(5, 11), random.uniform(-4, 4), -0.95, 3.9, 1.6, 1.56, 0])
    ground = random.uniform([0, -8, -1.74, 0], [16, 8, -1.72, 0.3], (1500, 4))
    car = random.uniform([*(box[:3] - box[3:6] / 2), 0.5], [*(box[:3] + box[3:6] / 2), 1], (300, 4))
    return voxelnet.Frame(np.vstack([car, ground]).astype(np.float32), [box], ["car"])


def setUpModule():
    global FOLDER, FRAME, MODEL
    warnings.simplefilter("error")
    FOLDER = Path(tempfile.mkdtemp())
    unittest.addModuleCleanup(subprocess.run, ["rm", "-r", FOLDER])
    FRAME = street(0)
    with voxelnet.Trainer([FRAME], FOLDER / "run", OPTIONS) as trainer:
        list(trainer)
    MODEL = trainer.model


def detect(points, **options):
    return voxelnet.Detector(MODEL, threads=1, **options).detect(points)


class Detecting(unittest.TestCase):
    def assert_same(self, a, b):
        self.assertGreater(len(a), 0)
        np.testing.assert_array_equal(a.boxes, b.boxes)
        np.testing.assert_array_equal(a.scores, b.scores)

    def test_a_model_that_was_trained_on_a_frame_finds_its_car_as_the_command_line_does(self):
        found = detect(FRAME.points)
        np.testing.assert_allclose(found.boxes[0], FRAME.boxes[0], atol=0.3)
        self.assertEqual((found.labels[0], found.class_indices[0], found.points.read), ("Car", 0, 1800))

        FRAME.points.tofile(FOLDER / "scan.bin")
        command = [os.environ["VOXELNET"], "detect", FOLDER / "scan.bin", "--model", MODEL, "--json"]
        theirs = json.loads(subprocess.check_output(command))["boxes"]
        np.testing.assert_allclose(found.boxes, [[*b["center"], *b["size"], b["yaw"]] for b in theirs], atol=1e-3)
        self.assertIn(voxelnet.version(), subprocess.check_output([command[0], "--version"], text=True))

    def test_any_array_of_the_same_numbers_gives_the_same_boxes(self):
        points = FRAME.points
        wide = np.hstack([points, points]).repeat(2, axis=0)
        backwards = points[::-1].copy()
        unaligned = np.frombuffer(b"." + points.tobytes(), np.float32, offset=1).reshape(-1, 4)
        for same in (
            points.astype(float),
            points.astype(">f4"),
            np.asfortranarray(points),
            wide[::2, 4:],
            backwards[::-1],
            unaligned,
            points.tolist(),
        ):
            self.assert_same(detect(same), detect(points))
        self.assert_same(detect(points[:, :3], min_score=0), detect(points * [1, 1, 1, 0], min_score=0))

    def test_a_structured_array_is_read_by_its_fields_names(self):
        records = np.zeros((30, 60), [("ring", "u2"), ("intensity", "f4"), ("z", "f8"), ("x", ">f4"), ("y", "f4")])
        for name, column in zip(("x", "y", "z", "intensity"), FRAME.points.T):
            records[name] = column.reshape(records.shape)
        self.assert_same(detect(records), detect(FRAME.points))
        self.assert_same(detect(records[["z", "x", "y"]], min_score=0), detect(FRAME.points[:, :3], min_score=0))
        self.assertRaisesRegex(ValueError, "intensity.*'ring'", detect, records[["x", "y", "z", "ring"]])

    def test_masked_points_are_left_out(self):
        masked = np.ma.array(FRAME.points)
        masked[-100:, 0] = np.ma.masked
        self.assert_same(detect(masked), detect(FRAME.points[:-100]))
        self.assertEqual(detect(masked).points.not_finite, 100)

    def test_a_scan_in_a_maps_coordinates_is_warned_of(self):
        self.assertWarnsRegex(UserWarning, "metres from the sensor", detect, FRAME.points + [5e5, 4e6, 0, 0])

    def test_a_forked_child_detects_with_threads_after_its_parent_has(self):
        detector = voxelnet.Detector(MODEL, threads=2)
        boxes = detector.detect(FRAME.points).boxes
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # of forking beside NumPy's threads
            child = os.fork()
        if child == 0:
            try:
                signal.alarm(60)
                os._exit(0 if np.array_equal(detector.detect(FRAME.points).boxes, boxes) else 1)
            finally:
                os._exit(2)
        self.assertEqual(os.waitpid(child, 0)[1], 0)
        np.testing.assert_array_equal(detector.detect(FRAME.points).boxes, boxes)

    def test_a_detector_grows_for_a_larger_scan_and_results_outlast_it(self):
        detector = voxelnet.Detector(MODEL, threads=2)
        empty = detector.detect(np.empty((0, 4)))
        self.assertEqual((empty.boxes.shape, empty.scores.shape, empty.labels.shape), ((0, 7), (0,), (0,)))
        first = detector.detect(FRAME.points)
        spoilt = detector.detect(np.vstack([FRAME.points, np.full((5000, 4), np.nan)]))
        del detector
        gc.collect()
        self.assert_same(first, spoilt)
        self.assertEqual(spoilt.points.not_finite, 5000)

    def test_another_sensor_is_warned_of_and_its_options_bring_the_boxes_back(self):
        points = FRAME.points * [1, 1, 1, 255] + [0, 0, 1.33, 0]
        with self.assertWarnsRegex(UserWarning, r"(?s)sensor_height=0\.40.*intensity_scale=255"):
            detect(points)
        found = detect(points, sensor_height=0.4, intensity_scale=255)
        np.testing.assert_allclose(found.boxes[0] - [0, 0, 1.33, 0, 0, 0, 0], detect(FRAME.points).boxes[0], atol=0.01)

    def test_each_part_of_the_sensor_is_estimated_unless_it_is_stated(self):
        raised = FRAME.points + [0, 0, 1, 0]
        found = detect(raised, sensor="auto", intensity_scale=1)
        self.assertEqual((found.mounting, found.sensor.intensity_scale), ("found", 1))
        self.assertAlmostEqual(found.sensor.height, 0.73, delta=0.03)
        np.testing.assert_allclose(found.boxes[0] - [0, 0, 1, 0, 0, 0, 0], FRAME.boxes[0], atol=0.3)

        sloping = FRAME.points + np.outer(FRAME.points[:, 0], [0, 0, np.tan(np.radians(5)), 0])
        sensor = detect(sloping, sensor="auto", sensor_height=1.7).sensor
        self.assertEqual((sensor.height, round(abs(sensor.rotation[1]))), (1.7, 5))
        self.assertEqual(detect(FRAME.points).mounting, "stated")

    def test_a_model_that_estimates_its_sensor_does_so_until_it_is_fixed(self):
        options = replace(OPTIONS, config={**TINY, "estimate": {"height": True}}, steps=1)
        model = voxelnet.train([FRAME], FOLDER / "estimating", options)
        for arguments, mounting in (
            ({}, "found"),
            ({"sensor_rotation": [0, 0, 1]}, "found"),
            ({"sensor_height": 1.73}, "stated"),
            ({"sensor": "fixed"}, "stated"),
        ):
            self.assertEqual(voxelnet.Detector(model, **arguments).detect(FRAME.points).mounting, mounting)

    def test_no_ground_is_warned_of_once(self):
        wall = np.random.default_rng(0).uniform([6, -8, -2, 0], [6.02, 8, 1, 1], (3000, 4))
        detector = voxelnet.Detector(MODEL, sensor="auto")
        self.assertWarnsRegex(UserWarning, "nothing in it is level.*sensor_height", detector.detect, wall)
        self.assertEqual(detector.detect(wall).mounting, "no_ground")

    def test_only_the_chosen_classes_are_given(self):
        every, some = (voxelnet.Detector(min_score=0, classes=each).detect(FRAME.points) for each in (None, ["CAR"]))
        self.assertLess(0, len(some))
        self.assertLess(len(some), len(every))
        np.testing.assert_array_equal(some.boxes, every.boxes[every.labels == "Car"])
        self.assertRaisesRegex(ValueError, "Tram.*Car, Pedestrian", voxelnet.Detector, classes=["Tram"])

    def test_a_tracker_takes_detections(self):
        found = detect(FRAME.points)
        tracks = voxelnet.Tracker().step(found, 0)
        np.testing.assert_allclose(tracks.boxes, found.boxes, atol=1e-5)
        np.testing.assert_array_equal(tracks.labels, found.labels)

    def test_bf16_gives_nearly_the_same_boxes(self):
        coarse, fine = (detect(FRAME.points, precision=precision).boxes[0] for precision in ("bf16", "f32"))
        self.assertTrue(0 < abs(coarse - fine).max() < 0.1)

    def test_mistakes_raise_the_usual_errors_with_the_cause(self):
        for error, words, mistake in (
            (ValueError, r"N x 4.*\(4, 1800\)", lambda: detect(FRAME.points.T)),
            (ValueError, r":4\]", lambda: detect(np.zeros((9, 5)))),
            (TypeError, "copied", lambda: copy.copy(voxelnet.Detector(MODEL))),
            (TypeError, "pickled", lambda: pickle.dumps(voxelnet.Detector(MODEL))),
            (ValueError, "^.{9,99}$", lambda: voxelnet.Detector(MODEL.read_bytes())),
            (ValueError, "min_score", lambda: detect(FRAME.points, min_score=50)),
            (ValueError, "area must be 4", lambda: detect(FRAME.points, area=[0, 1])),
            (ValueError, "bf16", lambda: detect(FRAME.points, precision="half")),
            (ValueError, "512M", lambda: detect(FRAME.points, memory="much")),
            (ValueError, "threads", lambda: voxelnet.Detector(MODEL, threads=-1)),
            (MemoryError, "too small", lambda: detect(FRAME.points, memory="1K")),
            (OSError, "absent", lambda: voxelnet.Detector(FOLDER / "absent")),
            (ValueError, "not a safetensors", lambda: voxelnet.Detector(__file__)),
        ):
            self.assertRaisesRegex(error, words, mistake)

    def test_other_threads_run_while_one_detects(self):
        """With no switching by the clock, this thread runs again only once the other lets go of the GIL."""
        detector = voxelnet.Detector(MODEL, threads=1)
        seen = threading.Event()
        rounds = []

        def work():
            while not seen.is_set() and len(rounds) < 2000:
                rounds.append(detector.detect(FRAME.points))

        self.addCleanup(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(1000)
        thread = threading.Thread(target=work)
        thread.start()
        was_detecting = detector._lock.locked()
        seen.set()
        mine = detector.detect(FRAME.points)
        thread.join()
        self.assertTrue(was_detecting)
        self.assert_same(mine, rounds[0])


def scene(time, ego_speed=0):
    """A car that drives along x at 5 m/s and a pedestrian who stands, as a sensor that moves along x sees them."""
    boxes = np.array([[10 + 5 * time, 3, -1, 4, 1.8, 1.5, 0], [20, -6, -1, 0.6, 0.6, 1.7, 1]])
    boxes[:, 0] -= ego_speed * time
    return boxes, np.array([0.6, 0.9]), np.array(["Car", "Pedestrian"])


def pose_at(x):
    pose = np.eye(4)
    pose[0, 3] = x
    return pose


class Tracking(unittest.TestCase):
    def test_objects_keep_their_ids_and_have_their_velocity_over_the_ground(self):
        for shaped in (lambda pose: pose, lambda pose: pose[:3], lambda pose: pose[:3].ravel().tolist()):
            tracker = voxelnet.Tracker()
            for time in np.arange(20) / 10:
                tracks = tracker.step(scene(time, 8), 1.7e9 + time, shaped(pose_at(8 * time)))
                self.assertEqual((list(tracks.ids), list(tracks.box_indices)), ([1, 2], [1, 0]))
            self.assertEqual(list(tracks.labels), ["Pedestrian", "Car"])
            np.testing.assert_allclose(tracks.velocities, [[0, 0], [5, 0]], atol=0.2)
            np.testing.assert_allclose(tracks.boxes, scene(time, 8)[0][::-1], atol=0.1)
            np.testing.assert_allclose(tracks.scores, [0.9, 0.6], atol=1e-3)

    def test_a_stamp_in_nanoseconds_gets_a_warning(self):
        with self.assertWarnsRegex(UserWarning, "too large to be in seconds"):
            voxelnet.Tracker().step(scene(0), 1_700_000_000 * 10**9)

    def test_a_hidden_object_is_predicted_and_a_reset_forgets_it(self):
        tracker = voxelnet.Tracker()
        for time in np.arange(10) / 10:
            tracker.step(scene(time), time, np.eye(4))
        tracks = tracker.step([each[1:] for each in scene(1)], 1, np.eye(4))
        self.assertEqual((list(tracks.seen), tracks.labels[1], tracks.box_indices[1]), ([True, False], "Car", -1))
        np.testing.assert_allclose([tracks.boxes[1, 0], *tracks.unseen], [15, 0, 0.1], atol=0.09)

        tracker.reset()
        self.assertEqual(tracker.step(([], [], []), 0).boxes.shape, (0, 7))
        tracks = tracker.step((*scene(0)[:2], [7, 3]), 0.1)
        self.assertEqual((list(tracks.ids), list(tracks.labels)), ([3, 4], [3, 7]))

    def test_the_options_reach_the_library(self):
        tracker = voxelnet.Tracker(min_score=0.7)
        steps = [tracker.step(scene(time), time) for time in np.arange(10) / 10]
        self.assertEqual(list(steps[-1].labels), ["Pedestrian"])
        with self.assertWarnsRegex(UserWarning, "max_tracks"):
            self.assertEqual(len(voxelnet.Tracker(max_tracks=1).step(scene(0), 0)), 1)

    def test_a_mistake_is_named_and_changes_nothing(self):
        tracker, (boxes, scores, labels) = voxelnet.Tracker(), scene(0)
        tracker.step(scene(0), 0)
        for error, words, mistake in (
            (ValueError, "not after", lambda: tracker.step(scene(0), 0)),
            (ValueError, "every scan or with none", lambda: tracker.step(scene(0), 1, np.eye(4))),
            (ValueError, "transposed", lambda: tracker.step(scene(0), 1, pose_at(5).T)),
            (ValueError, r"\(4, 3\)", lambda: tracker.step(scene(0), 1, np.eye(4, 3))),
            (ValueError, r"\(2, 6\)", lambda: tracker.step((boxes[:, :6], scores, labels), 1)),
            (ValueError, r"\(1,\)", lambda: tracker.step((boxes, scores[:1], labels), 1)),
            (ValueError, "sigmoid", lambda: tracker.step((boxes, scores * 9, labels), 1)),
            (TypeError, "tuple", lambda: tracker.step(boxes, 1)),
            (TypeError, "copied", lambda: copy.copy(tracker)),
            (ValueError, "max_unseen", lambda: voxelnet.Tracker(max_unseen=0)),
            (ValueError, "far_score", lambda: voxelnet.Tracker(min_score=0.3, far_score=0.5)),
        ):
            self.assertRaisesRegex(error, words, mistake)
        self.assertEqual(list(tracker.step(scene(0.1), 0.1).ids), [1, 2])


class Training(unittest.TestCase):
    def test_an_interrupted_run_resumes_to_the_same_weights(self):
        options = replace(OPTIONS, steps=6, batch=2, augment=True, seed=2**63)
        with voxelnet.Trainer(map(street, range(3)), FOLDER / "whole", options) as whole:
            gc.collect()
            self.assertEqual([step.step for step in whole], [1, 2, 3, 4, 5, 6])

        frames = [street(seed) for seed in range(3)]
        with self.assertRaises(KeyboardInterrupt), voxelnet.Trainer(frames, FOLDER / "broken", options) as broken:
            broken.step()
            raise KeyboardInterrupt
        self.assertRaisesRegex(ValueError, "closed", broken.step)
        self.assertRaisesRegex(ValueError, "add resume", voxelnet.Trainer, frames, FOLDER / "broken", options)

        with voxelnet.Trainer(frames, FOLDER / "broken", resume=True) as resumed:
            self.assertEqual(len(list(resumed)), 5)
        self.assertEqual(resumed.model.read_bytes(), whole.model.read_bytes())

    def test_a_trainer_and_a_detector_show_only_the_promised_attributes(self):
        with voxelnet.Trainer([FRAME], FOLDER / "shown", OPTIONS) as trainer:
            for thing, names in ((trainer, ["model"]), (voxelnet.Detector(MODEL), ["classes"])):
                self.assertEqual([name for name in vars(thing) if not name.startswith("_")], names)

    def test_a_plan_names_the_memory_that_is_accepted(self):
        minimum = voxelnet.plan([FRAME], OPTIONS).minimum_bytes
        self.assertLessEqual(voxelnet.plan([FRAME], replace(OPTIONS, memory=minimum)).peak_bytes, minimum)
        with self.assertRaisesRegex(MemoryError, f'memory="{minimum >> 20}M"'):
            voxelnet.plan([FRAME], replace(OPTIONS, memory="1K"))

    def test_with_nothing_said_the_preset_is_lite(self):
        self.assertEqual(voxelnet.plan([FRAME]), voxelnet.plan([FRAME], voxelnet.TrainingOptions(preset="lite")))

    def test_a_config_alone_is_laid_over_the_usual_preset(self):
        tweaked = voxelnet.TrainingOptions(config={"optimiser": {"rate": 0.001}})
        self.assertEqual(voxelnet.plan([FRAME], tweaked), voxelnet.plan([FRAME]))

    def test_a_run_stays_in_its_folder_when_the_program_changes_directory(self):
        self.addCleanup(os.chdir, Path.cwd())
        os.chdir(FOLDER)
        with voxelnet.Trainer([FRAME], "relative", replace(OPTIONS, steps=1)) as trainer:
            untrained = trainer.model.read_bytes()
            os.chdir("run")
            trainer.step()
        self.assertNotEqual((FOLDER / "relative/model.safetensors").read_bytes(), untrained)

    def test_faulty_frames_are_named_and_unknown_classes_are_warned_of(self):
        for words, frame in (
            (r"scan 1: .*\(2, 7\)", FRAME._replace(labels=["Car", "Car"])),
            ("scan 1: .*class names", FRAME._replace(labels=[0])),
            ("scan 1: box 0: .*positive", FRAME._replace(boxes=np.zeros((1, 7)))),
        ):
            self.assertRaisesRegex(ValueError, words, voxelnet.plan, [FRAME, frame], OPTIONS)
        with self.assertWarnsRegex(UserWarning, "Tram"):
            voxelnet.plan(
                [FRAME, FRAME._replace(labels=np.array(["Tram"])), FRAME._replace(boxes=[], labels=[])], OPTIONS
            )


if __name__ == "__main__":
    unittest.main()

"""The 3D view, as Rerun reads it back."""

import json
import os
import re
import unittest
from pathlib import Path
from unittest import mock

import numpy as np
import rerun
from rerun.chunk import RrdReader
from ros_bags import Case, drive_records
from ros_support import SPEED, street
from voxelnet.view import View

import voxelnet


def logged(path, entity, component):
    """By scan."""
    values = {}
    for chunk in RrdReader(path).stream():
        batch = chunk.to_record_batch()
        if str(chunk.entity_path) == f"/world/{entity}" and component in batch.schema.names:
            rows = zip(batch["scan"].to_pylist(), batch[component].to_pylist())
            values |= {scan: value for scan, value in rows if value is not None}
    return values


def setUpModule():
    rerun.set_strict_mode(True)  # or it would only warn of what it cannot log


class Viewing(Case):
    def test_points_boxes_velocities_and_trails_are_saved_over_time(self):
        path, tracker = self.folder / "view.rrd", voxelnet.Tracker()
        with View(path) as view:
            for index in range(6):  # the sensor moves along x at 1 m/s, and the car along y
                pose = np.column_stack([np.eye(3), [4e6 + index, 5e6, 0]])
                found = ([[20 - index, index, 0, 4, 2, 1.5, np.pi / 2]], [0.9], ["Car"])
                tracks = tracker.step(found, 1.7e9 + index, pose)
                view.add([[index, 2, 3, 9], [np.nan, 0, 0, 0]], tracks, 1.7e9 + index, pose)

        self.assertEqual(logged(path, "sensor/points", "Points3D:positions"), {n: [[n, 2, 3]] for n in range(6)})
        self.assertEqual(logged(path, "sensor", "Transform3D:translation")[5], [[5, 0, 0]])
        self.assertEqual(logged(path, "sensor/boxes", "Boxes3D:labels")[5], ["Car 1"])
        np.testing.assert_allclose(logged(path, "sensor/boxes", "Boxes3D:centers")[5], tracks.boxes[:, :3])
        np.testing.assert_allclose(logged(path, "sensor/boxes", "Boxes3D:half_sizes")[5], [[2, 1, 0.75]])
        np.testing.assert_allclose(logged(path, "sensor/boxes", "Boxes3D:quaternions")[5], [[0, 0, 0.707, 0.707]], 0.01)
        np.testing.assert_allclose(logged(path, "sensor/velocities", "Arrows3D:vectors")[5], [[0, 1, 0]], atol=0.1)
        (trail,) = logged(path, "trails", "LineStrips3D:strips")[5]
        np.testing.assert_allclose(trail, [[20, index, 0] for index in range(2, 6)], atol=0.4)

    def test_detections_no_objects_and_no_points_are_shown_too(self):
        path, found = self.folder / "view.rrd", voxelnet.Detector().detect(street())
        with View(path) as view:
            view.add(street(), found)
            view.add(np.empty((0, 4)), voxelnet.Tracker().step(([], [], []), 0))
            view.add(np.ones(1, [(name, "f4") for name in "xyz"]))
            self.assertRaisesRegex(TypeError, "Detections or Tracks", view.add, street(), ([], [], []))
        labels = logged(path, "sensor/boxes", "Boxes3D:labels")
        self.assertEqual((labels[0][0], labels[1]), (f"{found.labels[0]} {found.scores[0]:.2f}", []))
        self.assertEqual(list(logged(path, "sensor/boxes", "Clear:is_recursive")), [2])
        self.assertRaisesRegex(FileExistsError, "never overwritten", View, path)

    def test_the_command_saves_what_it_prints(self):
        path = self.folder / "view.rrd"
        lines = self.detect(self.write("plain.bag", drive_records(2)), "--save-view", path)
        self.assertTrue(lines[1]["boxes"])
        captions = [f"{box['label']} {box['id']}" for box in lines[1]["boxes"]]
        self.assertEqual(logged(path, "sensor/boxes", "Boxes3D:labels")[1], captions)

    def test_a_name_that_is_refused_leaves_no_view_in_the_way(self):
        bag, path = self.write("plain.bag", drive_records(1)), self.folder / "view.rrd"
        self.assert_refused("use --json", "detect", bag, "--save-view", path, "-o", self.folder / "out.json")
        self.assert_refused("no folder", "detect", bag, "--save-view", path, "-o", self.folder / "absent/out.bag")
        self.assert_refused(r"must end in \.rrd", "detect", bag, "--save-view", self.folder / "view.png")
        self.assertEqual(list(self.folder.iterdir()), [bag])

    def test_a_live_view_goes_to_a_viewer_or_says_that_there_is_no_display(self):
        bag, path = self.write("plain.bag", drive_records(2)), self.folder / "viewer.rrd"
        with mock.patch.object(rerun.RecordingStream, "spawn", lambda stream: stream.save(path)):
            with mock.patch.dict(os.environ, DISPLAY="", WAYLAND_DISPLAY=""):
                self.assert_refused(r"no display.*\.rrd", "detect", bag, "--view")
            with mock.patch.dict(os.environ, DISPLAY="stand-in"):
                self.detect(bag, "--view")
        self.assertEqual(len(logged(path, "sensor/points", "Points3D:positions")), 2)


class Manual(Case):
    def test_its_programs_run_and_the_first_gives_the_commands_tracks(self):
        page = Path("docs/tracking.md").read_text()
        bag = self.write("plain.bag", drive_records(2)).rename(self.folder / "drive.bag")
        boxes = json.loads(self.run_tool("detect", bag, "--json").splitlines()[-1])["boxes"]
        self.run_tool("extract", bag, "-o", self.folder / "scans")

        self.addCleanup(os.chdir, Path.cwd())
        os.chdir(self.folder)
        names = {"print": lambda *_: None}
        for program in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
            exec(program, names)
        followed = names["step"].tracks
        self.assertEqual(followed.velocities[followed.seen].tolist(), [box["velocity"] for box in boxes])
        self.assertAlmostEqual(np.median(names["tracks"].velocities[:3, 0]), -SPEED, delta=3)


if __name__ == "__main__":
    unittest.main()

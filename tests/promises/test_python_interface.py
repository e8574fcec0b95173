"""What 0.1.0 released to Python programs. Names, members and keywords may be added after these. None may go."""

import dataclasses
import inspect
import re
import unittest

import voxelnet

SIGNATURES = {
    voxelnet.Detector: "(model=None, *, min_score=None, area=None, intensity_scale=None, sensor_height=None, "
    "sensor_rotation=None, precision='f32', device='cpu', memory=None, threads=None)",
    voxelnet.Detector.detect: "(self, points)",
    voxelnet.Frame: "(points, boxes, labels)",
    voxelnet.TrainingOptions: "(*, model=None, preset=None, config=None, batch=None, steps=None, epochs=None, seed=0, "
    "augment=True, precision='f32', device='cpu', memory=None, threads=None)",
    voxelnet.plan: "(frames, options=None)",
    voxelnet.Trainer: "(frames, folder, options=None, *, resume=False)",
    voxelnet.Trainer.step: "(self)",
    voxelnet.Trainer.save: "(self)",
    voxelnet.Trainer.close: "(self)",
    voxelnet.version: "()",
}
RESULTS = {
    voxelnet.Detections: "boxes scores labels class_indices points",
    voxelnet._detector.PointCounts: "read used not_finite out_of_range voxel_full thinned",
    voxelnet.Plan: "peak_bytes minimum_bytes largest_batch batch steps",
    voxelnet.Step: "step loss rate seconds skipped",
}


def public(thing):
    return {name for name in dir(thing) if not name.startswith("_")}


def untyped_signature(function):
    parameters = inspect.signature(function).parameters.values()
    return str(inspect.Signature([each.replace(annotation=each.empty) for each in parameters]))


class Promises(unittest.TestCase):
    def test_the_package_still_shows_these_names(self):
        names = "Detections Detector Frame Plan SHIPPED_MODEL Step Trainer TrainingOptions plan version"
        self.assertLessEqual(set(names.split()), set(voxelnet.__all__))
        self.assertEqual(public(voxelnet), set(voxelnet.__all__))

    def test_the_classes_still_show_these_methods(self):
        self.assertIn("detect", public(voxelnet.Detector))
        self.assertLessEqual({"close", "save", "step", "steps_left"}, public(voxelnet.Trainer))

    def test_arguments_keep_their_names_places_and_defaults(self):
        for function, signature in SIGNATURES.items():
            optional = r"(, \*|, \w+=[^,]+)*"
            self.assertRegex(untyped_signature(function), rf"^{re.escape(signature[:-1])}{optional}\)$")

    def test_results_keep_their_members(self):
        for result, members in RESULTS.items():
            released = members.split()
            self.assertEqual([field.name for field in dataclasses.fields(result)][: len(released)], released)


if __name__ == "__main__":
    unittest.main()

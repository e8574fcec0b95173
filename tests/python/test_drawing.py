"""Pictures, and the manual's example, which ends in one."""

import contextlib
import io
import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import matplotlib
import numpy as np
from matplotlib import pyplot

import voxelnet

FRAME = voxelnet.Frame([[0, 0, 0], [20, 5, 0], [np.nan, 0, 0]], [[10, 2, 0, 4, 2, 1.5, np.pi / 6]], [r"$\oops_$"])


def setUpModule():
    matplotlib.use("agg")
    unittest.addModuleCleanup(pyplot.close, "all")


class Drawing(unittest.TestCase):
    def test_a_box_is_drawn_where_it_is_with_its_heading(self):
        ax = voxelnet.draw(FRAME)
        points, box = (line.get_xydata() for line in ax.lines)
        np.testing.assert_array_equal(points, [[0, 0], [20, 5]])
        root = np.sqrt(3)
        np.testing.assert_allclose(box[[0, 1, -1]], [[10 + root, 3], [9.5 + root, 3 + root / 2], [10, 2]], atol=1e-5)

    def test_a_class_name_is_plain_text(self):
        ax = voxelnet.draw(FRAME)
        ax.figure.savefig(io.BytesIO())  # as mathematics, it would not parse
        self.assertEqual([text.get_text() for text in ax.texts], FRAME.labels)

    def test_any_points_are_drawn_on_the_axes_and_in_the_area_that_are_given(self):
        records = np.array([(7, 2, 1, 3)], [(name, "f4") for name in ("ring", "y", "x", "z")])
        for points, drawn in ((records, [[1, 2]]), (np.ones((1, 6)), [[1, 1]]), (np.empty((0, 4)), [])):
            ax = pyplot.figure().add_subplot()
            self.assertIs(voxelnet.draw(points, area=[0, -1, 2, 3], ax=ax), ax)
            self.assertEqual((ax.lines[0].get_xydata().tolist(), ax.axis()), (drawn, (0, 2, -1, 3)))
        self.assertEqual(voxelnet.draw(np.empty((0, 4))).axis(), (-3, 3, -3, 3))

    def test_without_matplotlib_the_error_names_the_extra(self):
        with mock.patch.dict(sys.modules, matplotlib=None):
            self.assertRaisesRegex(ImportError, r"voxelnet\[plot\]", voxelnet.draw, FRAME)


class Manual(unittest.TestCase):
    def test_its_example_checks_trains_scores_and_draws(self):
        blocks = re.findall(r"```python\n(.*?)```", Path("docs/python.md").read_text(), re.DOTALL)
        (example,) = (block for block in blocks if "voxelnet.check(" in block)
        self.assertLessEqual(len(example.splitlines()), 17)

        voxelnet.version()  # loads the library while its path still leads to it
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        simulate = [os.environ["VOXELNET"], "simulate", "-o", f"{folder.name}/site", "--frames", "5", "--beams", "32"]
        subprocess.run(simulate, check=True, capture_output=True)
        self.addCleanup(os.chdir, Path.cwd())
        os.chdir(folder.name)

        names, printed = {}, io.StringIO()
        with (
            mock.patch.dict(os.environ, XDG_CACHE_HOME=folder.name),
            contextlib.redirect_stdout(printed),
            self.assertWarnsRegex(UserWarning, "too few objects"),
        ):
            exec(example, names)

        self.assertIn("Fit to train on", printed.getvalue())
        self.assertEqual(names["model"].name, "best.safetensors")
        self.assertGreater(names["scores"].mean_ap, 0)
        pixels = pyplot.imread("frame.png")[..., :3]
        for colour in (voxelnet._drawing.LABELLED, voxelnet._drawing.FOUND):
            self.assertGreater((abs(pixels - matplotlib.colors.to_rgb(colour)).max(axis=-1) < 0.15).sum(), 100)


if __name__ == "__main__":
    unittest.main()

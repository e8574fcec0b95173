"""scripts/check-includes, on small trees. `make lint` runs it on the real one."""

import subprocess
import tempfile
import unittest
from pathlib import Path

FOLDERS = ["core", "layers", "datasets", "tools", "include/voxelnet"]
FOLDERS += [f"voxelnet/{part}" for part in ("model", "heads", "detect", "train")]


def check(folder, name):
    with tempfile.TemporaryDirectory() as tree:
        for each in FOLDERS:
            Path(tree, each).mkdir(parents=True)
            Path(tree, each, "public.h" if each.startswith("include") else "own.h").touch()
        Path(tree, folder, "file.c").write_text(f"#include <stdio.h>\n#include {name}\n")
        return subprocess.run(["scripts/check-includes", tree], capture_output=True, text=True)


class Includes(unittest.TestCase):
    def test_those_that_follow_the_arrows_pass(self):
        for folder, name in [
            ("core", '"voxelnet/public.h"'),
            ("voxelnet/model", '"layers/own.h"'),
            ("voxelnet/train", '"datasets/own.h"'),
            ("datasets", "<archive_entry.h>"),
            ("tools", "<cairo.h>"),
        ]:
            self.assertEqual(check(folder, name).returncode, 0, (folder, name))

    def test_one_that_does_not_is_named_with_its_line(self):
        for folder, name in [
            ("core", '"layers/own.h"'),
            ("core", "<layers/own.h>"),
            ("core", '"../layers/own.h"'),
            ("core", '"missing.h"'),
            ("layers", '"voxelnet/model/own.h"'),
            ("voxelnet/detect", '"datasets/own.h"'),
            ("datasets", '"voxelnet/model/own.h"'),
            ("datasets", "<cairo.h>"),
            ("voxelnet/train", '"tools/own.h"'),
            ("voxelnet/model", '"voxelnet/detect/own.h"'),
            ("voxelnet/detect", '"voxelnet/train/own.h"'),
            ("voxelnet/detect", "<archive.h>"),
            ("include/voxelnet", '"core/own.h"'),
        ]:
            result = check(folder, name)
            self.assertEqual(result.returncode, 1, (folder, name))
            self.assertIn(f"{folder}/file.c:2: ", result.stderr)

    def test_a_file_that_could_hide_a_public_header_is_named(self):
        result = check("voxelnet", "<stdlib.h>")
        self.assertEqual(result.returncode, 1)
        self.assertIn("voxelnet/file.c: ", result.stderr)


if __name__ == "__main__":
    unittest.main()

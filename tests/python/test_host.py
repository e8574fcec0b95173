"""The library as a guest of a program that sets a locale, forks, or has a terminal."""

import locale
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import unittest
import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
from test_package import OPTIONS, street
from voxelnet._output import written_whole

import voxelnet

FRAME = street(0)
SHORT = replace(OPTIONS, steps=3)
COMMAS = 'LC_NUMERIC\ndecimal_point ","\nthousands_sep "."\ngrouping 3\nEND LC_NUMERIC\n'


class Hosted(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)

    def fork(self, job: Callable[[], object]) -> int:
        """The child's status is 0 if the job returns."""
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # of forking beside threads
            child = os.fork()
        if child == 0:
            try:
                signal.alarm(20)
                job()
                os._exit(0)
            finally:
                os._exit(1)
        return child

    def use_decimal_commas(self) -> None:
        if shutil.which("localedef"):
            subprocess.run(["localedef", "-c", self.folder / "commas"], input=COMMAS, text=True, capture_output=True)
        os.environ["LOCPATH"] = str(self.folder)
        self.addCleanup(locale.setlocale, locale.LC_NUMERIC, "C")
        try:
            locale.setlocale(locale.LC_NUMERIC, "commas")
        except locale.Error:
            self.skipTest("localedef cannot make a locale with decimal commas")
        finally:
            del os.environ["LOCPATH"]
        self.assertEqual(locale.str(0.5), "0,5")

    def written_by_a_run(self, name: str) -> list[object]:
        """Its log but for the seconds, its model, and a warning and an error that have numbers in them."""
        model = voxelnet.train([FRAME], self.folder / name, SHORT)
        rows = [row.split(",") for row in (self.folder / name / "log.csv").read_text().splitlines()]
        with self.assertWarns(UserWarning) as warned:
            voxelnet.Detector(model, threads=1).detect(FRAME.points + np.float32([0, 0, 1.25, 0]))
        with self.assertRaises(ValueError) as refused:
            voxelnet.plan([voxelnet.Frame(FRAME.points, [[5, 0, 0, -1.5, 1, 1, 0]], ["Car"])], SHORT)
        return [[row[:9] + row[10:] for row in rows], model.read_bytes(), str(warned.warning), str(refused.exception)]

    def test_a_run_is_written_alike_with_decimal_commas(self) -> None:
        plain = self.written_by_a_run("plain")
        self.use_decimal_commas()
        for written, expected in zip(self.written_by_a_run("with-commas"), plain, strict=True):
            self.assertEqual(written, expected)

    def test_a_data_set_is_read_checked_and_scored_alike_with_decimal_commas(self) -> None:
        model = voxelnet.train([FRAME], self.folder / "run", SHORT)
        for part in ("points", "labels"):
            (self.folder / "site" / part).mkdir(parents=True)
        np.savetxt(self.folder / "site/points/0.txt", FRAME.points + np.float32([0, 0, 1.25, 0]))
        (self.folder / "site/labels/0.txt").write_text("8.5 0.25 3e-1 3.9 1.6 1.56 0.125 Car\n")

        def read(cache: str) -> str:
            with warnings.catch_warnings(record=True) as heard:
                warnings.simplefilter("always")
                data = voxelnet.Dataset(self.folder / "site", cache=self.folder / cache)
                results = [voxelnet.check(data), voxelnet.evaluate(data, model)]
            return repr([*results, *(str(warning.message) for warning in heard)])

        plain = read("first")
        self.use_decimal_commas()
        self.assertEqual(read("second"), plain)

    def test_a_forked_child_does_not_keep_the_folder_locked_after_its_parent_has_died(self) -> None:
        started, may_end = os.pipe(), os.pipe()

        def wait() -> None:
            os.close(may_end[1])
            os.write(started[1], b".")
            os.read(may_end[0], 1)

        def train_fork_and_die() -> None:
            with voxelnet.Trainer([FRAME], self.folder, SHORT):
                self.fork(wait)
                os.read(started[0], 1)
                os._exit(0)

        self.assertEqual(os.waitpid(self.fork(train_fork_and_die), 0)[1], 0)
        for end in (*started, *may_end):
            self.addCleanup(os.close, end)
        voxelnet.train([FRAME], self.folder, SHORT, resume=True)

    def test_a_forked_child_can_neither_step_nor_save_nor_unlock_and_leaves_the_trainer_without_hanging(self) -> None:
        trainer = voxelnet.Trainer([FRAME], self.folder / "forked", SHORT)

        def meddle() -> None:
            with trainer:
                self.assertRaisesRegex(ValueError, "forked", list, trainer)
                self.assertRaisesRegex(ValueError, "forked", trainer.save)
            trainer.close()

        with trainer:
            self.assertEqual(os.waitpid(self.fork(meddle), 0)[1], 0)
            with self.assertRaisesRegex(OSError, "another process"):
                voxelnet.Trainer([FRAME], self.folder / "forked", SHORT, resume=True)
            list(trainer)
        self.assertEqual(trainer.model.read_bytes(), voxelnet.train([FRAME], self.folder / "alone", SHORT).read_bytes())

    def test_a_file_that_the_package_writes_is_synced_and_then_its_folder(self) -> None:
        path, synced = self.folder / "scan.bin", []
        with mock.patch("os.fsync", lambda file: synced.append((os.fstat(file).st_ino, path.exists()))):
            with written_whole(path) as file:
                file.write(b"whole")
            with self.assertRaises(OSError), written_whole(path):
                raise OSError
        self.assertEqual(synced, [(path.stat().st_ino, False), (self.folder.stat().st_ino, True)])
        self.assertEqual([file.read_bytes() for file in self.folder.iterdir()], [b"whole"])

    def test_no_escape_sequence_in_a_name_reaches_the_terminal(self) -> None:
        name = str(self.folder / "\x1b[31m\x9b31m")
        program = [sys.executable, "-m", "voxelnet.convert", name, "-o", self.folder / "model.safetensors"]
        self.assertIn("?[31m?31m", subprocess.run(program, capture_output=True, text=True).stderr)
        self.assertIn("?[31m?31m", subprocess.run([*program, "a.yaml", name], capture_output=True, text=True).stderr)
        with self.assertRaisesRegex(OSError, r"\?\[31m\?+31m"):
            voxelnet.Detector(name)


if __name__ == "__main__":
    unittest.main()

"""What scripts rely on: each command's options, and the keys of its JSON.

options.txt and keys.txt are what 0.1.0 released. Nothing in them may change or go."""

import json
import os
import re
import subprocess
import tempfile
import unittest
from collections.abc import Iterator
from pathlib import Path

RELEASED = Path(__file__).parent / "0.1.0"
PROGRAM = Path(os.environ["VOXELNET"]).resolve()

# A network so small that no command takes long, which finds boxes even untrained.
TINY = {
    "preset": "lite",
    "range": [0, -12.8, -3, 25.6, 12.8, 1],
    "suppression": {"min_score": 0},
}

# Between them, these print every key. Each may use what an earlier one wrote.
RUNS = """
    simulate -o data --frames 5 --beams 16
    init --config tiny.json -o model.safetensors
    check data --config tiny.json
    plan data --config tiny.json --batch 1
    train data --config tiny.json --batch 1 --steps 1 -o run
    detect data --model model.safetensors
    eval data --model model.safetensors
    eval data --model model.safetensors --iou 0.5
    info data/training/velodyne/000000.bin run
    explain --config tiny.json --beams 16
"""


def voxelnet(*arguments: str, folder: str | None = None) -> str:
    caches = {"XDG_CACHE_HOME": folder} if folder else {}
    result = subprocess.run([PROGRAM, *arguments], capture_output=True, text=True, cwd=folder, env=os.environ | caches)
    assert result.returncode == 0, result.stderr
    return result.stdout


def promised(name: str) -> set[str]:
    """As "COMMAND NAME", from paragraphs that each start with their command."""
    paragraphs = (paragraph.split() for paragraph in (RELEASED / name).read_text().split("\n\n"))
    return {f"{command} {word}" for command, *words in paragraphs for word in words}


def paths(value: object, path: str = "") -> Iterator[str]:
    """To each leaf, as in boxes[].size[]. A class's name becomes CLASS, and a configuration is a leaf."""
    if isinstance(value, dict) and path != "config":
        for key, member in value.items():
            name = "CLASS" if key in ("Car", "Pedestrian", "Cyclist") else key
            yield from paths(member, f"{path}.{name}" if path else name)
    elif isinstance(value, list):
        for item in value:
            yield from paths(item, f"{path}[]")
    else:
        yield path


class Promises(unittest.TestCase):
    def test_the_commands_have_all_the_released_options(self) -> None:
        found = {
            f"{command} {option}"
            for command in re.findall(r"^  (\w+)", voxelnet("--help"), re.MULTILINE)
            for options in re.findall(r"^  (?:(-\w),|   ) (--[^\s=]+)", voxelnet(command, "-h"), re.MULTILINE)
            for option in options
            if option
        }
        self.assertEqual({option.partition("=")[0] for option in promised("options.txt")} - found, set())

    def test_the_options_take_all_the_released_words(self) -> None:
        for option, words in (each.split("=") for each in promised("options.txt") if "=" in each):
            refusal = subprocess.run([PROGRAM, *option.split(), "?"], capture_output=True, text=True).stderr
            taken = re.findall(r"\w+", refusal.partition("expected one of ")[2].partition("\n")[0])
            self.assertLessEqual(set(words.split("|")), set(taken), option)

    def test_the_commands_print_all_the_released_keys(self) -> None:
        found: set[str] = set()
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "tiny.json").write_text(json.dumps(TINY))
            for command, *arguments in map(str.split, RUNS.strip().splitlines()):
                for line in voxelnet(command, *arguments, "--json", folder=folder).splitlines():
                    found |= {f"{command} {path}" for path in paths(json.loads(line))}
        self.assertEqual(promised("keys.txt") - found, set())


if __name__ == "__main__":
    unittest.main()

"""Holds the Markdown to the tree and to the program: its links lead somewhere, and its commands and options exist."""

import functools
import os
import re
import subprocess
import unittest
from collections.abc import Iterator
from pathlib import Path

PAGES = [Path("README.md"), Path("models/README.md"), *sorted(Path("docs").rglob("*.md"))]
MANUAL = sorted(page for page in Path("docs").rglob("*.md") if "course" not in page.parts)
MOST_PAGES = 16
FENCED = re.compile(r"^```.*?^```", re.DOTALL | re.MULTILINE)
OPTION = re.compile(r"(?<![\w-])--?[a-z][\w-]*")


@functools.cache
def help_of(*command: str) -> str:
    return subprocess.check_output([os.environ["VOXELNET"], *command, "--help"], text=True)


def commands() -> list[str]:
    return re.findall(r"^  (\w+)", help_of(), re.MULTILINE)


def options_of(command: str) -> set[str]:
    return set(OPTION.findall(" ".join(re.findall(r"^  (?:-\w,|   ) --[\w-]+", help_of(command), re.MULTILINE))))


def anchors(text: str) -> set[str]:
    """Of the headings, as GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", text), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page: Path, text: str) -> Iterator[str]:
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", FENCED.sub("", text)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target.read_text())):
            yield link


def code_in(text: str) -> list[str]:
    """The lines of blocks, fenced or indented, and the spans in backticks."""
    prose = FENCED.sub("", text)
    lines = "\n".join(FENCED.findall(text)).replace("\\\n", " ").splitlines()
    spans = [span.replace("\n", " ") for span in re.findall(r"`([^`]+)`", prose)]
    return lines + re.findall(r"^    (.*)", prose, re.MULTILINE) + spans


def unknown_words(text: str) -> Iterator[str]:
    """In what is shown after the program's name or, as in `check -o FILE`, with a command's name alone."""
    for code in code_in(text):
        shown = re.findall(r"(?:^|\$ |build/)voxelnet ([a-z]+)(?= |$)([^|#;&]*)", code)
        for command, rest in shown or re.findall(rf"^({'|'.join(commands())})( .*)", code):
            if command not in commands():
                yield command
            else:
                yield from (
                    f"{command} {option}" for option in OPTION.findall(rest) if option not in options_of(command)
                )


class Docs(unittest.TestCase):
    def test_every_relative_link_and_anchor_resolves(self) -> None:
        self.assertEqual([f"{page}: {link}" for page in PAGES for link in broken_links(page, page.read_text())], [])

    def test_every_command_and_option_that_is_shown_exists(self) -> None:
        self.assertEqual([f"{page}: {word}" for page in PAGES for word in unknown_words(page.read_text())], [])

    def test_the_examples_in_the_help_have_only_options_that_exist(self) -> None:
        examples = [
            line for name in commands() for line in re.findall(r"^  (voxelnet .*)", help_of(name), re.MULTILINE)
        ]
        self.assertEqual(list(unknown_words("\n".join(["```", *examples, "```"]))), [])

    def test_every_source_file_that_is_named_exists(self) -> None:
        folders = "|".join(path.name for path in Path().iterdir() if path.is_dir() and path.name != "build")
        named = {code for page in PAGES for code in code_in(page.read_text())}
        files = [code for code in named if re.fullmatch(rf"(?:{folders})/[a-z_\d/]+\.(?:c|py|mk)", code)]
        self.assertEqual([name for name in files if not Path(name).exists()], [])

    def test_the_manual_stays_short(self) -> None:
        self.assertLessEqual(len(MANUAL), MOST_PAGES, "merge a page into another")

    def test_the_readme_leads_to_every_page(self) -> None:
        readme = PAGES[0].read_text()
        self.assertEqual([page for page in MANUAL if f"]({page})" not in readme], [])

    def test_mistakes_of_each_kind_are_noticed(self) -> None:
        links = (
            "[a](docs/memory.md#planning-a-run) [b](docs/memory.md#nowhere) [c](nothing.md) [d](https://example.org)"
        )
        self.assertEqual(list(broken_links(PAGES[0], links)), ["docs/memory.md#nowhere", "nothing.md"])
        code = "```sh\nbuild/voxelnet detect a.bin \\\n  --json --batch 2\nvoxelnet find a.bin\n```\nOr `info -o FILE`."
        self.assertEqual(list(unknown_words(code)), ["detect --batch", "find", "info -o"])


if __name__ == "__main__":
    unittest.main()

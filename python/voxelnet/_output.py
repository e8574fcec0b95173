"""What the package's programs write and print, by the same rules as the library."""

import argparse
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NoReturn


@contextmanager
def written_whole(path: Path) -> Iterator[BinaryIO]:
    """A file beside `path`, which takes its place only when it is whole and on the disk."""
    partial = path.with_name(path.name + ".partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)

    with suppress(OSError):  # some folders and file systems cannot be synced
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def harmless(text: str) -> str:
    """Without the control characters that a terminal would obey, as any name may have."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", text)


class Parser(argparse.ArgumentParser):
    """Its errors quote the arguments, which may be any names."""

    def error(self, message: str) -> NoReturn:
        super().error(harmless(message))

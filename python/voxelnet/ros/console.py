"""What voxelnet-ros says beside its results, and how it is stopped."""

import re
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from voxelnet._output import harmless

STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
TERMINAL_SECONDS, LOG_SECONDS = 0.1, 10  # between reports of progress

# The package's messages name options as Python does. Each pattern, in turn, and how the command line says it.
WORDINGS = {
    r"\b(sensor|intensity|min)_(height|rotation|scale|score)\b": r"--\1-\2",
    r"(--[a-z-]+)=\(([-\d.]+), ([-\d.]+), ([-\d.]+)\)": r"\1 \2,\3,\4",
    r'(--[a-z-]+)="?([\w.-]+)"?': r"\1 \2",
    r"\bas the intensity field": "as --intensity-field",
    r"\bas the topic:": "with --topic:",
}


class Console:
    def __init__(self) -> None:
        self.signal = 0  # that asked it to stop
        self._warned: set[str] = set()
        self._start = self._reported = time.monotonic()
        self._has_bar = False

    def clear(self) -> None:
        if self._has_bar:
            print("\r\033[K", end="", file=sys.stderr, flush=True)
        self._has_bar = False

    def say(self, message: object) -> None:
        self.clear()
        text = str(message)
        for pattern, wording in WORDINGS.items():
            text = re.sub(rf"(?<![/\w]){pattern}", wording, text)
        print(f"voxelnet-ros: {harmless(text)}", file=sys.stderr, flush=True)

    def warn(self, message: object, *_: object, **__: object) -> None:
        """Once for each message. It stands in for warnings.showwarning."""
        if str(message) not in self._warned:
            self._warned.add(str(message))
            self.say(f"warning: {message}")

    def result(self, text: str) -> None:
        if sys.stdout.isatty():
            self.clear()
        print(harmless(text), flush=True)

    def progress(self, done: int, total: int) -> None:
        now, is_terminal = time.monotonic(), sys.stderr.isatty()
        wait = LOG_SECONDS if not is_terminal else TERMINAL_SECONDS if self._has_bar else 0
        if now - self._reported < wait:
            return
        self._reported = now
        text = f"{done} of {total} clouds, about {(now - self._start) * (total - done) / done:.0f} s left"
        if is_terminal:
            print(f"\r{text}\033[K", end="", file=sys.stderr, flush=True)
            self._has_bar = True
        else:
            self.say(text)

    @contextmanager
    def deferring_signals(self) -> Iterator[None]:
        """Only notes them in `signal`, so that no write is cut in two. One that is ignored, as by nohup, stays so."""
        before = {number: signal.getsignal(number) for number in STOPS if signal.getsignal(number) != signal.SIG_IGN}
        for number in before:
            signal.signal(number, lambda received, _: setattr(self, "signal", received))
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

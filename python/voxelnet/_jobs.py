"""Calls during which the library calls back: with notices, with progress, or to ask whether to stop.

ctypes drops an exception that is raised in a callback, and Ctrl-C raises one in whatever Python the main thread runs
next. So such a call has a thread of its own, and its caller waits where it can be interrupted.
"""

import sys
import threading
import warnings
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from ctypes import pointer
from queue import SimpleQueue
from typing import Any, TypeAlias, cast

from voxelnet import _library as c

Progress: TypeAlias = Callable[[str, int, int], object]  # is told the task, how much of it is done, and its total


class Job(threading.Thread):
    def __init__(self, function: str, arguments: tuple[Any, ...], interrupted: threading.Event) -> None:
        super().__init__()
        self.function, self.arguments, self.interrupted = function, arguments, interrupted
        self.outcome: Future[None] = Future()
        self.notices: list[bytes] = []
        self.progress: SimpleQueue[tuple[str, int, int] | None] = SimpleQueue()  # ends with None

    def run(self) -> None:
        if not self.outcome.set_running_or_notify_cancel():
            return
        try:
            c.call(self.function, *self.arguments)
            self.outcome.set_result(None)
        except Exception as failure:
            self.outcome.set_exception(failure)
        self.progress.put(None)

    def stop(self) -> None:
        """Waits even through another Ctrl-C, since the caller goes on to free what the library is using."""
        self.interrupted.set()
        while not (self.outcome.cancel() or self.outcome.done()):
            with suppress(BaseException):
                self.outcome.exception()


def current() -> Job:
    """The library calls back only on the thread that called it."""
    return cast(Job, threading.current_thread())


NOTICE = c.Notice(lambda _, message: current().notices.append(message))
PROGRESS = c.Progress(lambda _, task, done, total: current().progress.put((c.decoded(task), done, total)))
SHOULD_STOP = c.ShouldStop(lambda _: current().interrupted.is_set())
REPORTER = pointer(c.Reporter(NOTICE, PROGRESS))


def warn(message: str) -> None:
    """Blames the line that called the package."""
    level = 1
    while sys._getframe(level - 1).f_globals.get("__package__") == __package__:
        level += 1
    warnings.warn(message, stacklevel=level)


def run(
    function: str, *arguments: Any, progress: Progress | None = None, interrupted: threading.Event | None = None
) -> None:
    """As _library.call. It warns only afterwards, since a warning may raise.

    Ctrl-C, or an exception from `progress`, sets `interrupted`, and is raised once the library has returned.
    """
    job = Job(function, arguments, interrupted or threading.Event())
    try:
        job.start()
        while report := job.progress.get():
            if progress:
                progress(*report)
    except BaseException:
        job.stop()
        raise

    for notice in job.notices:
        warn(c.worded(notice))
    job.outcome.result()

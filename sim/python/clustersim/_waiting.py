"""Work runs on a thread of its own, so that the caller's can show progress and take Ctrl-C."""

import logging
import sys
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from threading import Thread

from . import _core
from ._flags import Progress
from ._values import refusal

POLL_S = 0.1
QUIET_S = 1.0


def finished(work: Callable[[_core.Watch], _core.Output], title: str, progress: Progress) -> _core.Output:
    if not (progress is None or isinstance(progress, bool) or callable(progress)):
        raise refusal("progress", progress, "True, False, or a function of (things, done, total)")
    line = _StatusLine(title, wanted=progress is True or (progress is None and _someone_is_watching()))
    show = progress if callable(progress) else line.show
    watch = _core.Watch()
    future: Future[_core.Output] = Future()

    def work_to_future() -> None:
        try:
            future.set_result(work(watch))
        except Exception as error:
            future.set_exception(error)

    try:
        # An executor would refuse once the main thread has ended. It is not joined: a pipe may never end.
        Thread(target=work_to_future, name="clustersim").start()
        while True:
            is_done = bool(wait([future], POLL_S).done)
            log(decoded(watch.take_notes()))
            things, done, total = watch.progress()
            if total or show == line.show:
                show(things, done, total)
            if is_done:
                return future.result()
    finally:
        watch.cancel()
        line.erase()


def decoded(text: bytes) -> str:
    return text.decode(errors="replace")


def log(message: str) -> None:
    """What the program would say on stderr."""
    if message.strip():
        logging.getLogger("clustersim").warning("%s", message.strip())


def _someone_is_watching() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


class _StatusLine:
    """One line on stderr, once the work has lasted. Of the controls, notebooks know only the return."""

    def __init__(self, title: str, wanted: bool) -> None:
        self.title = title
        self.wanted = wanted
        self.start = time.monotonic()
        self.text = ""

    def show(self, things: str, done: int, total: int) -> None:
        elapsed = time.monotonic() - self.start
        count = f"{done} of {total} {things}, " if total else ""
        text = f"{self.title}: {count}{elapsed:.0f} s".ljust(len(self.text))
        if self.wanted and elapsed >= QUIET_S and text != self.text:
            self.text = text
            print(f"\r{text}", end="", file=sys.stderr, flush=True)

    def erase(self) -> None:
        if self.text:
            print(f"\r{' ' * len(self.text)}\r", end="", file=sys.stderr, flush=True)

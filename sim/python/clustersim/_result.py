"""What a command returns."""

import html
import json
from collections.abc import Iterator, Mapping
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from . import _core
from ._errors import BY_EXIT_CODE, InputError
from ._frames import frame_of
from ._frozen import frozen
from ._request import COMMANDS
from ._values import refusal
from ._waiting import decoded, finished

if TYPE_CHECKING:
    import pandas


class Result(Mapping[str, Any]):
    """The command's JSON, such as `result["step"]["time_s"]`. It prints as the command's report.

    `passed`, and the result's truth, is false where the program would not exit with 0: after a breached
    bound in `check`, or a failed rule in `audit`.
    """

    def __init__(self, command: str, native: _core.Call, json_text: str, passed: bool) -> None:
        self.command = command
        self.passed = passed
        self._native: _core.Call | None = native
        self._texts = {"json": json_text}

    @cached_property
    def _data(self) -> Mapping[str, Any]:
        data: Mapping[str, Any] = frozen(self.to_dict())
        return data

    def to_dict(self) -> dict[str, Any]:
        """A copy, which is the caller's to change."""
        data: dict[str, Any] = json.loads(self._texts["json"])
        return data

    def to_frame(self, path: str | None = None) -> "pandas.DataFrame":
        """A row for each point, design or rule, and a column for each figure, like `run.mfu`.

        `path` picks another list or object of the JSON, like "sensitivities" or "run.breakdown_s".
        """
        return frame_of(self.command, self.to_dict(), path)

    def render(self, format: str = "text") -> str:
        """What the program prints with `--format`: "text", "json", "html", "csv", "markdown" and others."""
        if format not in self._formats:
            raise refusal("format", format, f"one of {', '.join(self._formats)}")
        if format not in self._texts:
            if self._native is None:
                raise InputError(f"format: a copy lacks {format}; call render({format!r}) before copying")
            output = finished(partial(self._native.render, format), self.command, None)
            if not output.text:
                raise BY_EXIT_CODE[output.exit_code](decoded(output.message))
            self._texts[format] = decoded(output.text)
        return self._texts[format]

    @property
    def _formats(self) -> list[str]:
        lacks = ("auto", "csv") if self.command == "run" and "jobs" not in self else ("auto",)
        return [format for format in COMMANDS[self.command].formats if format not in lacks]

    def __getitem__(self, key: str) -> Any:
        return self._data[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._data)

    def __len__(self) -> int:
        return len(self._data)

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return self.render("text" if "text" in self._formats else "json").rstrip()

    def _repr_html_(self) -> str:
        if "html" not in (self._texts if self._native is None else self._formats):
            return f"<pre>{html.escape(repr(self))}</pre>"
        # The frame keeps the report's styles and scripts from the notebook, and from other reports.
        return (
            f'<iframe sandbox="allow-scripts" title="clustersim {self.command}" '
            f'style="width: 100%; height: 720px; border: 0" srcdoc="{html.escape(self.render("html"))}">'
            "</iframe>"
        )

    def __getstate__(self) -> dict[str, Any]:
        """The simulator's own objects stay behind, so a copy has the text and what was already rendered."""
        repr(self)
        return {"command": self.command, "passed": self.passed, "_texts": self._texts, "_native": None}

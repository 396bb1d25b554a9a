"""One command, from Python's arguments to its result or its exception."""

import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from . import _core
from ._errors import BY_EXIT_CODE
from ._request import Request, without_dict_lines
from ._result import Result
from ._waiting import decoded, finished, log

PROGRAM = Path(__file__).resolve().parent / "bin" / "clustersim"


def call(command: str, operands: list[Any], keywords: Mapping[str, Any]) -> Result:
    native = _core.Call()
    output = _output_of(native, command, operands, keywords, "json")
    result = Result(command, native, decoded(output.text), output.exit_code == 0) if output.text else None
    _raise_or_log(output, result)
    assert result is not None
    return result


def call_for_text(command: str, operands: list[Any]) -> str:
    output = _output_of(_core.Call(), command, operands, {}, "text")
    _raise_or_log(output, None)
    return decoded(output.text)


def _output_of(
    native: _core.Call, command: str, operands: list[Any], keywords: Mapping[str, Any], format: str
) -> _core.Output:
    flags = dict(keywords)
    progress = flags.pop("progress", None)
    request = Request(command, operands, flags, format)
    work = partial(native.run, command, request.words, request.texts, os.fsencode(PROGRAM))
    return finished(work, command, progress)


def _raise_or_log(output: _core.Output, result: Result | None) -> None:
    message = without_dict_lines(decoded(output.message)).strip()
    if output.exit_code in BY_EXIT_CODE:
        # A study in which nothing works gives its reasons in its report.
        raise BY_EXIT_CODE[output.exit_code](message or str(result), result)
    log(message)

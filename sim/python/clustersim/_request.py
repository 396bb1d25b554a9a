"""A function's arguments as the command's words. The command table says which flags there are."""

import json
import os
import re
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

from . import _core
from ._errors import InputError
from ._values import json_value, refusal

COMMANDS = {command.name: command for command in _core.commands()}
# A result is returned, and has `render` for the other formats.
_LEFT_TO_THE_PROGRAM = ("--help", "--format", "--output")
_COMMA_LISTS = ("B1,B2", "FIELDS")
FLAGS = {
    name: {
        flag.name.removeprefix("--").replace("-", "_"): flag
        for flag in command.flags
        if flag.name not in _LEFT_TO_THE_PROGRAM
    }
    for name, command in COMMANDS.items()
}


class Request:
    """`words` follow the command's name, and `texts` are the files in memory that stand for dicts."""

    def __init__(self, command: str, operands: list[Any], flags: Mapping[str, object], format: str) -> None:
        self.texts: dict[str, str] = {}
        words = [word for name, value in flags.items() for word in self._flag(command, name, value)]
        # A flag that repeats would take the "--" for its own, so --format stands between them.
        words += [f"--format={format}", "--"]
        for place, operand in enumerate(operands, 1):
            name = f"scenario-{place}" if len(operands) > 1 and command != "diagnose" else "scenario"
            if flags.get("baseline") is not None and isinstance(operand, Mapping) and not operand.get("name"):
                raise InputError(f'{name}: name: is missing; a baseline knows a dict by its "name" alone')
            words.append(self._operand(command, place, operand, name))
        self.words = [os.fsencode(word) for word in words]

    def _operand(self, command: str, place: int, value: object, name: str) -> str:
        if command == "calibrate" or (command == "diagnose" and place > 1):
            return _path(value, "measurements", "the path of a log or a CSV file")
        if command in ("catalog", "schema"):
            return _path(value, command, "a name")
        return self._file(value, name)

    def _file(self, value: object, name: str) -> str:
        if not isinstance(value, Mapping):
            return _path(value, name, "the path of a file, or a dict")
        path = f"{name}.dict"  # In the working folder, which its relative paths then start from.
        self.texts[path] = json.dumps(json_value(value, ""), ensure_ascii=False)
        return path

    def _flag(self, command: str, name: str, value: object) -> list[str]:
        flags = FLAGS[command]
        if name not in flags:
            nearest = get_close_matches(name, flags, n=1)
            fix = f"did you mean {nearest[0]!r}?" if nearest else f"it takes {', '.join(flags) or 'none'}"
            raise TypeError(f"{command} has no keyword {name!r}; {fix}")
        flag = flags[name]
        if value is None:
            return []
        if name == "scenario":
            return [f"{flag.name}={self._file(value, name)}"]
        if flag.value_name == "FILE":
            return [f"{flag.name}={_path(value, name, 'the path of a file')}"]
        to_dict = getattr(value, "to_dict", None)  # A frame's row, or its columns.
        if flag.repeats and to_dict:
            value = to_dict("list") if getattr(value, "ndim", 1) == 2 else to_dict()
        plain = json_value(value, name)
        if not flag.value_name:
            if not isinstance(plain, bool):
                raise refusal(name, value, "True or False")
            return [flag.name] if plain else []
        if flag.repeats and isinstance(plain, dict):
            return [f"{flag.name}={_assignment(name, flag, key, item)}" for key, item in plain.items()]
        if flag.repeats and isinstance(plain, list):
            return [f"{flag.name}={_scalar(name, flag, item)}" for item in plain]
        if flag.value_name in _COMMA_LISTS:
            items = plain if isinstance(plain, list) else [plain]
            unit = "B" if name == "bytes" else ""
            texts = [_scalar(name, flag, item) + ("" if isinstance(item, str) else unit) for item in items]
            return [f"{flag.name}={','.join(texts)}"] if texts or unit else []
        return [f"{flag.name}={_scalar(name, flag, plain)}"]


def without_dict_lines(message: str) -> str:
    """A dict has no lines for a message to point to, and no folder."""
    message = re.sub(r"(\.dict\b.*relative to) this file", r"\1 the working folder", message)
    return re.sub(r"\b(scenario(?:-\d+)?)\.dict(?::1)?", r"\1", message)


def _path(value: object, field: str, expected: str) -> str:
    if not isinstance(value, str | bytes | os.PathLike):
        raise refusal(field, value, expected)
    path = os.fsdecode(value)
    if path == "-":
        raise InputError(f'{field}: "-" means stdin or stdout only on the command line; give {expected}')
    # Of the surrogates, only U+DC80 to U+DCFF can be in a name: they stand for bytes that are not UTF-8.
    if not path or re.search("[\0\ud800-\udc7f\udd00-\udfff]", path):
        raise refusal(field, value, expected)
    return path


def _scalar(name: str, flag: _core.Flag, value: object) -> str:
    if value == "" or isinstance(value, bool) or not isinstance(value, str | int | float):
        raise refusal(name, value, f"{flag.value_name}, as text or a number")
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _assignment(name: str, flag: _core.Flag, key: str, value: object) -> str:
    if not key or "=" in key:
        raise refusal(name, key, f"the {flag.value_name.partition('=')[0]} alone for each key")
    if flag.value_name == "PATH=V1,V2" and isinstance(value, list):
        return f"{key}={','.join(map(_field_value, value))}"
    # A variable is only ever text, and text to vary over is a list or a range as the program reads it.
    if flag.value_name != "PATH=VALUE" and isinstance(value, str):
        return f"{key}={value}"
    return f"{key}={_field_value(value)}"


def _field_value(value: object) -> str:
    """As JSON, but with no quotes around text that cannot be taken for anything else."""
    if isinstance(value, str) and re.fullmatch(r"(?!(true|false|null|[\d.eE-]+)$)\w[\w /.:-]*\w", value):
        return value
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))

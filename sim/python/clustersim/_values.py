"""Python's values as JSON's, with the field named where one has no such form."""

import os
import re
import reprlib
import sys
from collections.abc import Iterable, Mapping
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

from ._errors import InputError

# The reader's own limits. They end a cycle or an endless iterator before it takes all the memory.
DEEPEST = 32
MOST_VALUES = 4_000_000
MOST_CHARACTERS = 64 << 20


def json_value(value: object, field: str) -> Any:
    """`field` is the value's path, and empty for a whole scenario."""
    return _Converter().convert(value, field, 0)


def refusal(field: str, value: object, expected: str) -> InputError:
    is_huge = isinstance(value, int) and abs(value) > sys.float_info.max  # Python refuses to print some.
    found = "a number of over 308 digits" if is_huge else reprlib.repr(value)
    return InputError(f"{field or 'scenario'}: got {found}, expected {expected}")


class _Converter:
    def __init__(self) -> None:
        self.values = 0
        self.characters = 0

    def convert(self, value: Any, field: str, depth: int) -> Any:
        self.values += 1
        if self.values > MOST_VALUES or self.characters > MOST_CHARACTERS:
            raise InputError(f"{field:.200}: exceeds the limit of four million values, or of 64 MiB")
        if depth > DEEPEST:
            raise InputError(f"{field:.200}: is nested more than {DEEPEST} deep; does it contain itself?")
        if value is None or isinstance(value, bool):
            return value
        if isinstance(value, str):
            return self.text(value, field)
        if isinstance(value, os.PathLike):
            return self.text(os.fsdecode(value), field)
        if isinstance(value, datetime) and value.isoformat().endswith(f"T{time()}"):
            value = value.date()
        if isinstance(value, date):
            return value.isoformat()
        if isinstance(value, timedelta):
            return f"{value.total_seconds()} s"
        if getattr(value, "shape", None) == ():  # One of NumPy's scalars.
            # Python's times end at microseconds, and NumPy gives finer ones as bare integers.
            kind = getattr(value.dtype, "kind", None)
            value = (value.astype(f"{kind}8[us]") if kind in ("m", "M") else value).item()
            if not isinstance(value, Real) or isinstance(value, bool):
                return self.convert(value, field, depth + 1)
        if isinstance(value, Real | Decimal):
            return _number(value, field)
        if isinstance(value, Mapping):
            return {self.key(key, field): self.item(value[key], field, key, depth) for key in value}
        if isinstance(value, Iterable) and not isinstance(value, bytes | bytearray):
            return [self.item(item, field, index, depth) for index, item in enumerate(value)]
        raise refusal(field, value, "a number, text, a list or a dict")

    def item(self, value: object, field: str, key: str | int, depth: int) -> Any:
        return self.convert(value, f"{field}.{key}" if field else str(key), depth + 1)

    def key(self, key: object, field: str) -> str:
        if not isinstance(key, str):
            raise refusal(field, key, "text for each key")
        return self.text(key, field)

    def text(self, text: str, field: str) -> str:
        self.characters += len(text)
        if re.search("[\0\ud800-\udfff]", text):
            raise refusal(field, text, "Unicode text with no NUL and no lone surrogate")
        return text


def _number(value: Any, field: str) -> int | float:
    try:
        is_finite = abs(float(value)) <= sys.float_info.max
    except (OverflowError, ValueError):
        is_finite = False
    if not is_finite:
        raise refusal(field, value, "a finite number")
    return int(value) if isinstance(value, Integral) else float(value)

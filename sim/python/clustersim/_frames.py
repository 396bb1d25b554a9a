"""A command's JSON as a table."""

import json
from typing import TYPE_CHECKING, Any

from ._values import refusal

if TYPE_CHECKING:
    import pandas

Row = dict[str, Any]

# The list that a command's answer is mostly about. Any other answer is one row.
_MAIN_LIST = {
    "advise": "changes",
    "audit": "rules",
    "calibrate": "fit.constants",
    "collective": "points",
    "diagnose": "causes",
}


def frame_of(command: str, data: Row, path: str | None) -> "pandas.DataFrame":
    try:
        import pandas
    except ImportError as error:
        raise ImportError("to_frame() needs pandas: pip install pandas") from error
    rows = _main_rows(command, data) if path is None else _rows_at(data, path)
    return pandas.json_normalize([_with_result_inlined(row) for row in rows])


def _main_rows(command: str, data: Row) -> list[Row]:
    if command in ("sweep", "optimize"):
        return [
            _varied_fields(row["set"]) | row for row in data["points" if command == "sweep" else "designs"]
        ]
    if command == "compare":
        pairs = zip(data["designs"], data["results"], strict=True)
        return [design | {"result": result} for design, result in pairs]
    if command == "check":
        return [
            {"name": scenario["name"], "status": scenario["status"]} | bound
            for scenario in data["scenarios"]
            for bound in scenario["checks"] or [{}]
        ]
    if command == "catalog":
        return [
            {"family": family, "preset": name} | fields
            for family, presets in data.items()
            for name, fields in presets.items()
        ]
    if command == "import" and "collectives" in data:
        points = [table | point for table in data["collectives"] for point in table.pop("points")]
        return [*data["steps"], *points]
    if command == "run" and "jobs" in data:
        return _rows_at(data, "jobs")
    return _rows_at(data, _MAIN_LIST[command]) if command in _MAIN_LIST else [data]


def _rows_at(data: Any, path: str) -> list[Row]:
    for key in str(path).split("."):
        items = dict(enumerate(data)) if isinstance(data, list) else data if isinstance(data, dict) else {}
        children = {str(name): item for name, item in items.items()}
        if key not in children:
            tables = [name for name, item in children.items() if isinstance(item, dict | list)]
            raise refusal("path", path, f"one of these in place of {key!r}: {', '.join(tables[:20])}")
        data = children[key]
    rows = data if isinstance(data, list) else [data]
    return [row if isinstance(row, dict) else {path: row} for row in rows]


def _varied_fields(sets: list[str]) -> Row:
    return {path: _value_of(text) for path, _, text in (assignment.partition("=") for assignment in sets)}


def _value_of(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text


def _with_result_inlined(row: Row) -> Row:
    """So that a study's columns are named as a run's are."""
    own = {key: value for key, value in row.items() if key != "result"}
    return own | {key: value for key, value in (row.get("result") or {}).items() if key not in own}

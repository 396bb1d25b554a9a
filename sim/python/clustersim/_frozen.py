"""JSON's lists and objects that refuse changes, so that a result never disagrees with its own report."""

from typing import Any, NoReturn


def _refuse(*_: object, **__: object) -> NoReturn:
    raise TypeError("a result cannot be changed; its to_dict() gives a copy that can")


class _FrozenDict(dict[str, Any]):
    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)  # A copy is the caller's to change.


class _FrozenList(list[Any]):
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse
    append = clear = extend = insert = pop = remove = reverse = sort = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


def frozen(value: Any) -> Any:
    if isinstance(value, dict):
        return _FrozenDict({key: frozen(item) for key, item in value.items()})
    return _FrozenList(map(frozen, value)) if isinstance(value, list) else value

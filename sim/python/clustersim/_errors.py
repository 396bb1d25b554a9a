"""The program's exit codes, as exceptions."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._result import Result


class Error(Exception):
    """`result` holds what the command prints in spite of the error, such as a run that is out of memory."""

    def __init__(self, message: str, result: "Result | None" = None) -> None:
        super().__init__(message)
        self.result = result


class InputError(Error, ValueError):
    """Bad input, or input past a limit. Each line names a field and its fix."""


class Infeasible(Error):
    """The design cannot work: it is out of memory, its storage fills, or it never finishes."""


class InternalError(Error):
    """A fault of clustersim's own."""


BY_EXIT_CODE: dict[int, type[Error]] = {2: InputError, 3: Infeasible, 70: InternalError}

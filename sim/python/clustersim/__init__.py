"""Simulates a GPU training cluster: its MFU, where every GPU-second goes, and the cost.

Each command of the `clustersim` program is a function, and each of its flags a keyword:

    result = clustersim.run(model="llama3-70b", gpu="h100-sxm", gpus=512, tokens="2T")
    result["run"]["mfu"]
"""

from . import _core
from ._commands import (
    advise,
    audit,
    calibrate,
    catalog,
    check,
    collective,
    compare,
    diagnose,
    import_,
    init,
    optimize,
    resolve,
    run,
    schema,
    storage,
    sweep,
)
from ._errors import Error, Infeasible, InputError, InternalError
from ._result import Result

__version__ = _core.version
__all__ = [
    "Error",
    "Infeasible",
    "InputError",
    "InternalError",
    "Result",
    "advise",
    "audit",
    "calibrate",
    "catalog",
    "check",
    "collective",
    "compare",
    "diagnose",
    "import_",
    "init",
    "optimize",
    "resolve",
    "run",
    "schema",
    "storage",
    "sweep",
]

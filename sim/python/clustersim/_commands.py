"""Each command as a function."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from itertools import islice
from typing import Any, TypeVar, Unpack, overload

from . import _flags
from ._call import call, call_for_text
from ._flags import Path, Scenario
from ._request import FLAGS
from ._result import Result

Function = TypeVar("Function", bound=Callable[..., Result])
MOST_OPERANDS = 10_000


def _with_flags(function: Function) -> Function:
    """Spells out `**flags` from the command table, for `help` and for a notebook's completion."""
    helps = {name: flag.help for name, flag in FLAGS[function.__name__.rstrip("_")].items()}
    helps["progress"] = "True, False, or a function of (things, done, total); shown to a person by default"
    function.__doc__ = "\n".join([f"{function.__doc__}\n", *(f"{name}: {helps[name]}" for name in helps)])
    signature = inspect.signature(function)
    *operands, _ = signature.parameters.values()
    keywords = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None) for name in helps]
    vars(function)["__signature__"] = signature.replace(parameters=operands + keywords)
    return function


def _listed(operands: tuple[Any, ...]) -> list[Any]:
    """Files come one by one, or in any collection. A frame is none: it would give its column names."""

    def is_collection(item: object) -> bool:
        is_flat = getattr(item, "ndim", 1) == 1
        return is_flat and isinstance(item, Iterable) and not isinstance(item, str | bytes | Mapping)

    groups = (item if is_collection(item) else [item] for item in operands)
    return list(islice((item for group in groups for item in group), MOST_OPERANDS + 1))


@_with_flags
def run(scenario: Scenario | None = None, **flags: Unpack[_flags.Run]) -> Result:
    """Simulates a scenario: its speed, time breakdown and cost. `model`, `gpu` and `gpus` suffice."""
    return call("run", [] if scenario is None else [scenario], flags)


@_with_flags
def compare(*scenarios: Scenario | Iterable[Scenario], **flags: Unpack[_flags.Compare]) -> Result:
    """Ranks several designs, and shows by how much and why they differ."""
    return call("compare", _listed(scenarios), flags)


@_with_flags
def sweep(scenario: Scenario, **flags: Unpack[_flags.Sweep]) -> Result:
    """Finds the best point and the knee of a grid. `vary` is like {"cluster.spares": [0, 1, 2]}."""
    return call("sweep", [scenario], flags)


@_with_flags
def check(*scenarios: Scenario | Iterable[Scenario], **flags: Unpack[_flags.Check]) -> Result:
    """Checks scenarios against their `expect` bounds or a baseline; see the result's `passed`."""
    return call("check", _listed(scenarios), flags)


@_with_flags
def audit(scenario: Scenario, **flags: Unpack[_flags.Simulation]) -> Result:
    """Checks a design against common sizing and reliability rules; see the result's `passed`."""
    return call("audit", [scenario], flags)


@_with_flags
def advise(scenario: Scenario, **flags: Unpack[_flags.Simulation]) -> Result:
    """Ranks changes to a design by the time and money that they save."""
    return call("advise", [scenario], flags)


@_with_flags
def optimize(scenario: Scenario, **flags: Unpack[_flags.Optimize]) -> Result:
    """Searches for the best parallel layout or cluster."""
    return call("optimize", [scenario], flags)


@_with_flags
def storage(scenario: Scenario, **flags: Unpack[_flags.Common]) -> Result:
    """Predicts a storage benchmark's latency, IOPS and throughput."""
    return call("storage", [scenario], flags)


@_with_flags
def collective(scenario: Scenario, **flags: Unpack[_flags.Collective]) -> Result:
    """Predicts nccl-tests results."""
    return call("collective", [scenario], flags)


@_with_flags
def init(**flags: Unpack[_flags.Init]) -> Result:
    """A starting scenario from a model, a GPU and a GPU count, which the other functions take as it is."""
    return call("init", [], flags)


@_with_flags
def import_(*files: Scenario | Iterable[Scenario], **flags: Unpack[_flags.Import]) -> Result:
    """A scenario from your configs and launch scripts, or measurements from your logs."""
    return call("import", _listed(files), flags)


@_with_flags
def resolve(scenario: Scenario, **flags: Unpack[_flags.Common]) -> Result:
    """The scenario with every base, preset and default written out."""
    return call("resolve", [scenario], flags)


@_with_flags
def diagnose(
    scenario: Scenario, *measurements: Path | Iterable[Path], **flags: Unpack[_flags.Diagnose]
) -> Result:
    """Lists possible causes of a gap to the simulated step time. `measurements` are logs or CSV files."""
    return call("diagnose", [scenario, *_listed(measurements)], flags)


@_with_flags
def calibrate(*measurements: Path | Iterable[Path], **flags: Unpack[_flags.Calibrate]) -> Result:
    """Fits the simulator's constants to nccl-tests output, training logs or CSV files of times."""
    return call("calibrate", _listed(measurements), flags)


def catalog(*names: str) -> Result:
    """The presets: all, those of a family such as "gpu", or one such as "h100-sxm"."""
    return call("catalog", list(names), {})


@overload
def schema() -> Result: ...
@overload
def schema(path: str) -> str: ...
def schema(path: str | None = None) -> Result | str:
    """The JSON Schema of a scenario, or in words the fields under a path such as "job.checkpoint"."""
    return call("schema", [], {}) if path is None else call_for_text("schema", [path])

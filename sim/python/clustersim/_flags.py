"""The types of each command's keywords. A test holds their names to the command table."""

import os
from collections.abc import Callable, Iterable, Mapping
from datetime import timedelta
from typing import Any, TypeAlias, TypedDict

Path: TypeAlias = str | os.PathLike[str]
Scenario: TypeAlias = Path | Mapping[str, Any]
Amount: TypeAlias = str | float  # 2e12, or "2T".
Assignments: TypeAlias = Mapping[str, Any] | Iterable[str]  # {"cluster.nodes": 8}, or ["cluster.nodes=8"].
Progress: TypeAlias = bool | Callable[[str, int, int], object] | None


class Common(TypedDict, total=False):
    set: Assignments | None
    progress: Progress


class Simulation(Common, total=False):
    seed: int | None
    replicas: int | None
    threads: int | None
    exact: bool
    no_fold: bool
    no_reuse: bool
    no_skip: bool


class Job(TypedDict, total=False):
    model: Path | None
    gpu: Path | None
    gpus: int | None
    nodes: int | None
    racks: int | None
    tokens: Amount | None
    sequence_length: int | None
    batch: int | None
    precision: str | None
    gpu_hour: Amount | None
    task: str | None


class Run(Simulation, Job, total=False):
    trace: Path | None
    events: Path | None
    series: Path | None
    scope: str | None


class Compare(Simulation, total=False):
    by: str | None


class Sweep(Compare, total=False):
    vary: Assignments


class Check(Simulation, total=False):
    baseline: Path | None
    update: bool
    tolerance: Amount | None
    junit: Path | None
    markdown: Path | None


class Optimize(Simulation, total=False):
    deadline: str | timedelta | None
    budget: Amount | None
    vary: Assignments | None
    keep: Iterable[str] | None
    megatron: bool
    effort: int | None


class Collective(Simulation, total=False):
    op: str | None
    bytes: Iterable[str] | None
    gpus: int | None
    algorithm: str | None


class Init(Common, Job):
    pass


class Import(Init, total=False):
    env: Assignments | None
    op: str | None


class Diagnose(Common, total=False):
    target: Assignments | None


class Calibrate(Diagnose, total=False):
    scenario: Scenario | None
    save: Path | None
    from_priors: bool

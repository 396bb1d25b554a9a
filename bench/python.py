"""A thousand calls of `run` from Python, beside a thousand commands."""

import os
import resource
import subprocess
import time
from collections.abc import Callable

import clustersim

SCENARIO = "scenarios/balanced.json"
CALLS = 1000


def cpu_seconds() -> float:
    return sum(os.times()[:4])


def measure(name: str, work: Callable[[], object]) -> None:
    start, cpu_start = time.monotonic(), cpu_seconds()
    for _ in range(CALLS):
        work()
    peak_mib = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{name:<24}{time.monotonic() - start:7.2f} s{cpu_seconds() - cpu_start:7.2f} s{peak_mib:8.1f} MiB")


def run_command() -> None:
    subprocess.run(["build/clustersim", "run", SCENARIO, "--format", "json"], capture_output=True, check=True)


if __name__ == "__main__":
    print(f"{'':<24}{'wall':>9}{'CPU':>9}{'peak here':>12}")
    measure(f"{CALLS:,} commands", run_command)
    for name in (f"{CALLS:,} calls", "  the next thousand", "  the third"):
        measure(name, lambda: clustersim.run(SCENARIO))

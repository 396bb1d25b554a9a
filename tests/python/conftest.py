import json
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Each test works in a folder of its own, from which the project's files can be reached."""
    (tmp_path / "scenarios").symlink_to(ROOT / "scenarios")
    (tmp_path / "samples").symlink_to(ROOT / "tests/import/samples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path


@pytest.fixture
def root():
    return ROOT


@pytest.fixture
def balanced():
    return json.loads((ROOT / "scenarios/balanced.json").read_text())


@pytest.fixture
def command():
    """Runs the program, as the package's entry point does."""
    return lambda *words: subprocess.run(
        [sys.executable, "-m", "clustersim", *words], capture_output=True, text=True, check=False
    )

import itertools
import json
import math
from decimal import Decimal
from pathlib import Path

import numpy
import pytest

import clustersim as cs
from clustersim._request import FLAGS

BALANCED = "scenarios/balanced.json"


def cycle():
    value = {}
    value["again"] = value
    return value


def nested(depth, width=1):
    value = 1
    for _ in range(depth):
        value = [value] * width
    return value


WITHOUT_JSON = {
    "nan": (math.nan, "a finite number"),
    "infinity": (-math.inf, "a finite number"),
    "numpy nan": (numpy.float32("nan"), "a finite number"),
    "signalling nan": (Decimal("sNaN"), "a finite number"),
    "huge": (10**5000, "a finite number"),
    "cycle": (cycle(), "contain itself"),
    "deep": (nested(100_000), "more than 32 deep"),
    "long": (["x" * 2**20] * 2**20, "64 MiB"),
    "nul": ("a\0b", "no NUL"),
    "surrogate": ("\ud800", "no lone surrogate"),
    "key": ({1: 2}, "text for each key"),
    "object": (object(), "a number, text, a list or a dict"),
    "complex": (numpy.complex64(1j), "a number, text, a list or a dict"),
    "bytes": (b"\0", "a number, text, a list or a dict"),
}


@pytest.mark.parametrize("kind", WITHOUT_JSON)
def test_a_value_that_json_lacks_is_refused_by_its_field(kind, balanced):
    value, fix = WITHOUT_JSON[kind]
    with pytest.raises(cs.InputError, match=rf"^set\.cluster\.nodes.*{fix}"):
        cs.run(balanced, set={"cluster.nodes": value})
    balanced["cluster"]["nodes"] = value
    with pytest.raises(cs.InputError, match=rf"^cluster\.nodes.*{fix}"):
        cs.run(balanced)


@pytest.mark.parametrize("name", sorted(FLAGS["run"] | FLAGS["optimize"] | FLAGS["check"]))
def test_no_keyword_takes_such_a_value(name):
    function = next(f for f in (cs.run, cs.optimize, cs.check) if name in FLAGS[f.__name__])
    for value in [*(value for value, _ in WITHOUT_JSON.values()), "", "-", [[]]]:
        with pytest.raises(cs.InputError):
            function(BALANCED, **{name: value})


@pytest.mark.parametrize("values", [itertools.count(), nested(30, width=2)], ids=["endless", "doubling"])
def test_too_many_values_are_refused(values, monkeypatch):
    monkeypatch.setattr("clustersim._values.MOST_VALUES", 10_000)
    with pytest.raises(cs.InputError, match=r"^vary\.cluster\.spares.*exceeds the limit"):
        cs.sweep(BALANCED, vary={"cluster.spares": values})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cs.run({"cluster": {"nodez": 1}}), r'scenario: cluster.nodez: .*"nodes"'),
        (lambda: cs.run(BALANCED, set={"cluster.nodes": 2**70}), "cluster.nodes: "),
        (lambda: cs.run(BALANCED, set={"reliability.repair_time": 6}), "reliability.repair_time: .*unit"),
        (lambda: cs.run(BALANCED, set={"name=x": 1}), "set: .*the PATH alone"),
        (lambda: cs.run(BALANCED, replicas=0), "--replicas: .*1 to 100000"),
        (lambda: cs.run(BALANCED, replicas=True), "replicas: got True"),
        (lambda: cs.run(BALANCED, seed=-1), "--seed: got -1, expected a whole number from 0"),
        (lambda: cs.run(BALANCED, replicas=2.5), "--replicas: got 2.5, expected a whole number"),
        (lambda: cs.run({"extends": "missing.json"}), "relative to the working folder"),
        (lambda: cs.diagnose(BALANCED, numpy.eye(2)), "measurements: (?s:.*)a log or a CSV file"),
        (lambda: cs.catalog(3), "catalog: got 3, expected a name"),
        (lambda: cs.check({"extends": BALANCED}, baseline="b.json", update=True), "name: is missing"),
        (lambda: cs.run(BALANCED, exact="no"), "exact: .*True or False"),
        (lambda: cs.run(BALANCED, progress="yes"), "progress: .*a function"),
        (lambda: cs.run(BALANCED, scope="run"), "--scope: has no effect"),
        (lambda: cs.run(BALANCED, gpus=[8, 192]), "gpus: .*a number"),
        (lambda: cs.run(), "is missing; give a file"),
        (lambda: cs.run(42), "scenario: got 42, expected the path of a file, or a dict"),
        (lambda: cs.run("missing.json"), "missing.json: cannot be opened"),
        (lambda: cs.run("-"), "scenario: .*stdin or stdout"),
        (lambda: cs.run(Path("-")), "scenario: .*stdin or stdout"),
        (lambda: cs.run(BALANCED + "\0"), "scenario: .*the path of a file"),
        (lambda: cs.run("\ud800"), "scenario: .*the path of a file"),
        (lambda: cs.run("\udcff"), "cannot be opened"),
        (lambda: cs.compare(BALANCED), "SCENARIO"),
        (lambda: cs.compare(itertools.repeat(BALANCED)), "SCENARIO"),
        (lambda: cs.sweep(BALANCED), "--vary"),
        (lambda: cs.sweep(BALANCED, vary={"cluster.spares": []}), "--vary .*empty"),
        (lambda: cs.collective(BALANCED, bytes=[]), "bytes: "),
        (lambda: cs.check("missing.json"), "missing.json"),
        (lambda: cs.catalog("h100-sxn"), "h100-sxm"),
        (lambda: cs.schema("job.checkpoints"), "checkpoint"),
        (lambda: cs.run(BALANCED).render("pdf"), "format: .*html"),
        (lambda: cs.run(BALANCED).render("csv"), "format: .*one of text, json, html$"),
        (lambda: cs.run(BALANCED).to_frame("run.breakdown"), "path: .*breakdown_s"),
    ],
)
def test_bad_input_names_the_field_and_the_fix(call, message):
    with pytest.raises(cs.InputError, match=message):
        call()


@pytest.mark.parametrize(("name", "fix"), [("replica", "'replicas'"), ("slurm", ""), ("format", "")])
def test_an_unknown_keyword_is_refused(name, fix):
    with pytest.raises(TypeError, match=f"no keyword '{name}'.*{fix}"):
        cs.run(BALANCED, **{name: 1})


def test_a_job_out_of_memory_raises_with_its_result(command):
    with pytest.raises(cs.Infeasible, match="memory") as raised:
        cs.run(BALANCED, set={"job.parallelism.zero": 0})
    printed = command("run", BALANCED, "--set", "job.parallelism.zero=0", "--format", "json")
    assert printed.returncode == 3
    assert raised.value.result == json.loads(printed.stdout)


def test_full_storage_raises_without_one():
    with pytest.raises(cs.Infeasible, match="shared") as raised:
        cs.run(BALANCED, set={"storage.shared.capacity": "700.1 TB"})
    assert raised.value.result is None


def test_a_study_in_which_nothing_works_says_why():
    with pytest.raises(cs.Infeasible, match="memory"):
        cs.sweep(BALANCED, set={"job.parallelism.zero": 0}, vary={"cluster.spares": [0, 1]})


def test_no_output_replaces_an_input_and_none_is_written_alone(folder, balanced):
    (folder / "mine.json").write_text(json.dumps(balanced))
    with pytest.raises(cs.InputError, match="is also an input"):
        cs.run({"extends": "mine.json"}, trace="mine.json")
    with pytest.raises(cs.InputError, match="cannot be written"):
        cs.run(balanced, trace="trace.json", events="nowhere/events.csv")
    assert json.loads((folder / "mine.json").read_text()) == balanced
    assert not (folder / "trace.json").exists()

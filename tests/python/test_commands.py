import inspect
import json
import shlex
import typing
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta
from pathlib import Path

import numpy
import pandas
import pytest

import clustersim as cs
from clustersim._request import COMMANDS, FLAGS

BALANCED = "scenarios/balanced.json"
STARVED = "scenarios/network-starved.json"
FOR_THE_SHELL = {"completion", "manual"}

# Each command line, the same in Python, and the rows of its frame.
CASES = {
    f"run {BALANCED}": (lambda: cs.run(BALANCED), 1),
    f"run {BALANCED} --set cluster.spares=3 --set 'job.checkpoint.every=5 min' --replicas 4 --seed 7": (
        lambda: cs.run(
            Path(BALANCED), set={"cluster.spares": 3, "job.checkpoint.every": "5 min"}, replicas=4, seed=7
        ),
        1,
    ),
    "run --model llama3-8b --gpu h100-sxm --gpus 8 --tokens 2B --gpu-hour 2.5 --no-skip": (
        lambda: cs.run(model="llama3-8b", gpu="h100-sxm", gpus=8, tokens=2e9, gpu_hour=2.5, no_skip=True),
        1,
    ),
    "run scenarios/cluster/quiet.json": (lambda: cs.run("scenarios/cluster/quiet.json"), "jobs"),
    f"compare {BALANCED} {STARVED} --by run.mfu": (lambda: cs.compare(BALANCED, STARVED, by="run.mfu"), 2),
    f"sweep {BALANCED} --vary cluster.spares=0,2 --vary 'reliability.repair_time=1 h..4 h:x2'": (
        lambda: cs.sweep(BALANCED, vary={"cluster.spares": [0, 2], "reliability.repair_time": "1 h..4 h:x2"}),
        6,
    ),
    f"check {BALANCED}": (lambda: cs.check(Path("scenarios").glob("balanced.json")), 2),
    f"audit {BALANCED}": (lambda: cs.audit(BALANCED), "rules"),
    f"advise {BALANCED} --set cluster.nodes=2": (
        lambda: cs.advise(BALANCED, set=["cluster.nodes=2"]),
        "changes",
    ),
    f"optimize {BALANCED} --effort 3 --keep zero,tensor": (
        lambda: cs.optimize(BALANCED, effort=3, keep=["zero", "tensor"]),
        "designs",
    ),
    "storage scenarios/storage/warp-cache-small.json": (
        lambda: cs.storage("scenarios/storage/warp-cache-small.json"),
        1,
    ),
    f"collective {BALANCED} --op all_gather --bytes 1MiB,1GiB --gpus 16": (
        lambda: cs.collective(BALANCED, op="all_gather", bytes=["1MiB", "1GiB"], gpus=16),
        2,
    ),
    "init --model llama3-8b --gpu h100-sxm --gpus 8": (
        lambda: cs.init(model="llama3-8b", gpu="h100-sxm", gpus=8),
        1,
    ),
    "import samples/dense.sbatch --gpu h100-sxm": (
        lambda: cs.import_("samples/dense.sbatch", gpu="h100-sxm"),
        1,
    ),
    "import samples/dense.sbatch samples/megatron.log": (
        lambda: cs.import_(["samples/dense.sbatch", "samples/megatron.log"]),
        "steps",
    ),
    f"resolve {BALANCED}": (lambda: cs.resolve(BALANCED), 1),
    "catalog gpu h100-sxm": (lambda: cs.catalog("gpu", "h100-sxm"), 1),
    "schema": (cs.schema, 1),
    f"diagnose {BALANCED} steps.csv --target cluster.nodes=4": (
        lambda: cs.diagnose(BALANCED, "steps.csv", target={"cluster.nodes": 4}),
        "causes",
    ),
    "calibrate samples/all-reduce.log --from-priors": (
        lambda: cs.calibrate("samples/all-reduce.log", from_priors=True),
        "fit.constants",
    ),
}


def function_of(command):
    return getattr(cs, "import_" if command == "import" else command)


@pytest.mark.parametrize("line", CASES)
def test_a_result_is_the_commands_output(line, command, folder):
    (folder / "steps.csv").write_text("gpus,global_batch,step_time_s\n16,16,1.9\n")
    call, rows = CASES[line]
    words = shlex.split(line)
    printed = command(*words, "--format", "json")
    result = call()
    assert result.to_dict() == dict(result) == json.loads(printed.stdout)
    assert result.passed == (printed.returncode == 0)
    if words[0] != "init":
        assert result.render("text") == command(*words, "--format", "text").stdout
    if isinstance(rows, str):
        listed = result
        for key in rows.split("."):
            listed = listed[key]
        rows = len(listed)
    assert len(result.to_frame()) == rows > 0


def test_every_command_has_a_case():
    assert {line.split()[0] for line in CASES} == set(COMMANDS) - FOR_THE_SHELL


@pytest.mark.parametrize("name", sorted(set(COMMANDS) - FOR_THE_SHELL))
def test_the_typed_keywords_are_the_commands_flags(name):
    function = function_of(name)
    typed = set()
    if "flags" in function.__annotations__:
        (keywords,) = typing.get_args(function.__annotations__["flags"])
        typed = set(keywords.__annotations__) - {"progress"}
    assert typed == set(FLAGS[name]), "sim/python/clustersim/_flags.py must list each flag"
    assert typed <= set(inspect.signature(function).parameters)


def test_schema_explains_a_path(command):
    assert cs.schema("job.checkpoint") == command("schema", "job.checkpoint").stdout != ""


def test_a_dict_runs_as_its_file_does(balanced):
    assert cs.run(balanced | {"name": "balanced"}) == cs.run(BALANCED)
    assert cs.run({"extends": Path(BALANCED), "name": "balanced"}) == cs.run(BALANCED)
    assert cs.compare(balanced, {"extends": STARVED})["ranking"] == ["scenario-1", "scenario-2"]


def test_a_dict_is_the_scenario_of_measurements(balanced, folder):
    (folder / "steps.csv").write_text("gpus,global_batch,step_time_s\n16,16,1.9\n")
    assert cs.diagnose(balanced, "steps.csv")["causes"] == cs.diagnose(BALANCED, "steps.csv")["causes"]
    fits = [cs.calibrate("steps.csv", scenario=scenario)["calibration"] for scenario in (balanced, BALANCED)]
    assert fits[0] == fits[1]


def test_a_models_config_may_be_a_dict():
    config = json.loads(Path("samples/config.json").read_text())
    imported = [cs.import_(source, gpu="h100-sxm", gpus=64) for source in (config, "samples/config.json")]
    assert imported[0]["job"] == imported[1]["job"]


def test_a_result_that_is_a_scenario_can_be_run():
    job = {"model": "llama3-8b", "gpu": "h100-sxm", "gpus": 8}
    assert cs.run(cs.init(**job)) == cs.run(**job)


def test_numpys_numbers_and_dates_are_values():
    given = {
        "cluster.spares": numpy.int64(2),
        "prices.gpu_hour": numpy.float32(2.5),
        "cluster.nvlink.nvls": numpy.bool_(False),
        "reliability.repair_time": timedelta(hours=2),
        "start": date(2027, 1, 15),
    }
    typed = [
        "cluster.spares=2",
        "cluster.nvlink.nvls=false",
        "reliability.repair_time=2h",
        "start=2027-01-15",
    ]
    assert cs.run(BALANCED, set=given, seed=numpy.uint8(3)) == cs.run(BALANCED, set=typed, seed=3)
    frame = cs.sweep(BALANCED, vary={"cluster.spares": numpy.arange(3)}).to_frame()
    assert frame["cluster.spares"].tolist() == [0, 1, 2]


@pytest.mark.parametrize("name", ["null", "12", "1e5", "a,b & c", '"x" [', " é ", "--help"])
def test_text_stays_text(name):
    assert cs.run(BALANCED, set={"name": name})["name"] == name
    assert [point["result"]["name"] for point in cs.sweep(BALANCED, vary={"name": [name]})["points"]] == [
        name
    ]


def test_a_list_to_vary_over_may_hold_ranges():
    sweep = cs.sweep(BALANCED, vary={"cluster.spares": ["0..2", 8]})
    assert sweep.to_frame()["cluster.spares"].tolist() == [0, 1, 2, 8]


@pytest.mark.parametrize("name", ["--exact", "run", "a b.json", "caf\udce9.json"])
def test_any_name_is_a_path(name, folder):
    (folder / name).write_bytes(Path(BALANCED).read_bytes())
    assert cs.run(name)["run"] == cs.run(BALANCED)["run"]


def test_files_are_written_as_the_command_writes_them(command, folder):
    cs.run(BALANCED, trace=folder / "ours.json")
    command("run", BALANCED, "--trace", "theirs.json")
    assert (folder / "ours.json").read_text() == (folder / "theirs.json").read_text()


def test_check_keeps_a_baseline_and_fails_on_drift(balanced, folder):
    balanced["name"] = "ours"
    assert cs.check(balanced, baseline="accepted.json", update=True).passed
    dearer = cs.check(
        balanced, baseline="accepted.json", tolerance=0.02, set={"prices.gpu_hour": 3}, junit="report.xml"
    )
    assert not dearer.passed
    assert not dearer
    assert "cost.total" in str(dearer)
    assert "<failure" in (folder / "report.xml").read_text()


def test_a_baseline_knows_a_dict_by_its_name_alone(balanced):
    big = balanced | {"name": "big"}
    small = balanced | {"name": "small", "cluster": balanced["cluster"] | {"nodes": 32}}
    cs.check(big, baseline="accepted.json", update=True)
    with pytest.raises(cs.InputError, match="has no baseline"):
        cs.check(small, baseline="accepted.json", tolerance=0.02)
    cs.check(small, big, baseline="accepted.json", update=True)
    report = cs.check(big, small, baseline="accepted.json", tolerance=0)
    assert [scenario["drift"] for scenario in report["scenarios"]] == [None, None]


def test_pandas_times_rows_and_columns_serve_as_values():
    expected = cs.resolve(BALANCED, set={"start": "2027-01-15", "job.checkpoint.every": "600 s"})
    for start, every in [
        (pandas.Timestamp("2027-01-15"), pandas.Timedelta("10min")),
        (numpy.datetime64("2027-01-15", "ns"), numpy.timedelta64(600 * 10**9, "ns")),
    ]:
        assert cs.resolve(BALANCED, set={"start": start, "job.checkpoint.every": every}) == expected
    frame = pandas.DataFrame({"cluster.spares": [3, 5]})
    assert cs.resolve(BALANCED, set=frame.iloc[1])["cluster"]["spares"] == 5
    assert cs.sweep(BALANCED, vary=frame) == cs.sweep(BALANCED, vary={"cluster.spares": [3, 5]})
    assert cs.collective(BALANCED, bytes=[1024, 2**20]) == cs.collective(BALANCED, bytes="1KiB,1MiB")


def test_files_come_in_any_collection():
    files = {"ours": BALANCED, "theirs": STARVED}
    assert cs.compare(files.values()) == cs.compare(pandas.Series(files)) == cs.compare(BALANCED, STARVED)


def test_the_winner_of_a_search_runs_and_its_frame_has_what_was_varied():
    search = cs.optimize(BALANCED, effort=2, deadline="100d", vary={"cluster.nodes": [8, 16]}, keep=[])
    assert set(search.to_frame()["cluster.nodes"]) == {8, 16}
    assert cs.run(search["best"]["scenario"])["step"] == search["best"]["result"]["step"]


def test_threads_may_each_run_a_command(folder):
    def run(seed):
        return cs.run(BALANCED, seed=seed, events=f"{seed}.csv"), (folder / f"{seed}.csv").read_text()

    with ThreadPoolExecutor(4) as threads:
        together = list(threads.map(run, range(16)))
    assert together == [run(seed) for seed in range(16)]


def test_what_the_command_says_on_stderr_is_logged(command, caplog):
    cs.import_("samples/dense.sbatch")
    said = command("import", "samples/dense.sbatch", "--format", "json").stderr
    assert "\n".join(caplog.messages) == said.replace("clustersim: ", "").strip() != ""

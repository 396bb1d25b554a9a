import os
import signal
import subprocess
import sys
import threading

import pytest

import clustersim as cs

BALANCED = "scenarios/balanced.json"
LLAMA = "scenarios/llama3-405b.json"
STUCK_S = 30

# Each would take half a minute or much more.
LONG_WORK = {
    "replicas": lambda **flags: cs.run(LLAMA, replicas=100_000, no_reuse=True, events="events.csv", **flags),
    "one run": lambda **flags: cs.run(LLAMA, no_reuse=True, no_skip=True, no_fold=True, **flags),
    "a search": lambda **flags: cs.optimize(LLAMA, vary={"prices.gpu_hour": range(1, 200)}, **flags),
    "one cluster's layouts": lambda **flags: cs.optimize("scenarios/experts/deepseek-v3.json", **flags),
}


def assert_the_work_stops():
    for thread in threading.enumerate():
        if thread.name.startswith("clustersim"):
            thread.join(STUCK_S)
            assert not thread.is_alive()


@pytest.mark.parametrize("name", LONG_WORK)
def test_ctrl_c_stops_the_work_and_leaves_no_file(name, folder):
    before = cs.run(BALANCED)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    # The timer's thread can only run if the work has released the GIL.
    threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        LONG_WORK[name]()
    signal.signal(signal.SIGINT, handler)
    assert_the_work_stops()
    assert sorted(path.name for path in folder.iterdir()) == ["samples", "scenarios"]
    assert cs.run(BALANCED) == before


def test_an_error_in_the_progress_function_stops_the_work():
    def give_up(things, done, total):
        raise TimeoutError(things, total)

    with pytest.raises(TimeoutError) as raised:
        cs.run(LLAMA, replicas=100_000, progress=give_up)
    assert raised.value.args == ("replicas", 100_000)
    assert_the_work_stops()


def test_a_thread_may_call_after_the_main_one_has_ended():
    script = f"""import threading, clustersim
def later():
    threading.main_thread().join()
    print(clustersim.run("{BALANCED}").passed)
threading.Thread(target=later).start()"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "True\n"


def test_progress_ends_at_the_total():
    calls = []
    cs.sweep(BALANCED, vary={"cluster.spares": range(8)}, progress=lambda *call: calls.append(call))
    assert calls[-1] == ("points", 8, 8)


@pytest.mark.parametrize(("progress", "is_shown"), [(True, True), (False, False), (None, False)])
def test_progress_is_a_line_on_stderr_that_is_erased(progress, is_shown, capsys, monkeypatch):
    monkeypatch.setattr("clustersim._waiting.QUIET_S", 0)
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    cs.sweep(BALANCED, vary={"cluster.spares": range(8)}, progress=progress)
    shown = capsys.readouterr().err
    assert ("\rsweep: 8 of 8 points" in shown) == shown.endswith(" \r") == bool(shown) == is_shown

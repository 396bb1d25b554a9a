import copy
import html
import pickle
import re
import sys

import pytest

import clustersim as cs

BALANCED = "scenarios/balanced.json"


def test_a_result_refuses_changes_at_every_depth_but_a_copy_takes_them():
    result = cs.run(BALANCED)
    with pytest.raises(TypeError, match="to_dict"):
        result["step"]["time_s"] = 1
    with pytest.raises(TypeError, match="to_dict"):
        result["assumptions"].clear()
    step = copy.deepcopy(result["step"])
    step["breakdown_s"].clear()
    assert result["step"]["breakdown_s"] != step["breakdown_s"] == {}


def test_to_dict_is_a_copy():
    result = cs.run(BALANCED)
    result.to_dict()["step"].clear()
    assert result["step"]["time_s"] > 0


def test_a_sweeps_frame_has_the_varied_fields_beside_each_figure():
    sweep = cs.sweep(BALANCED, vary={"cluster.spares": [0, -1, 2]})
    frame = sweep.to_frame().set_index("cluster.spares")
    assert frame.loc[2, "forecast.cost.p90"] == sweep["points"][2]["result"]["forecast"]["cost"]["p90"]
    assert frame["run.mfu"].isna().tolist() == frame["error"].notna().tolist() == [False, True, False]


def test_a_path_picks_the_rows():
    result = cs.run(BALANCED)
    assert result.to_frame("run.breakdown_s").iloc[0].sum() == pytest.approx(result["run"]["wall_time_s"])
    assert result.to_frame("assumptions")["assumptions"].tolist() == result["assumptions"]


def test_a_frame_without_pandas_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(ImportError, match="pip install pandas"):
        cs.run(BALANCED).to_frame()


@pytest.mark.parametrize("replicas", [1, 3])
def test_the_report_is_the_commands_even_once_the_file_is_gone(replicas, command, folder):
    (folder / "mine.json").write_text('{"extends": "scenarios/balanced.json"}')
    printed = command("run", "mine.json", "--replicas", str(replicas), "--seed", "5", "--format", "html")
    result = cs.run("mine.json", replicas=replicas, seed=5)
    (folder / "mine.json").unlink()
    assert result.render("html") == printed.stdout


def test_a_notebook_gets_the_report_in_a_frame_of_its_own():
    result = cs.run(BALANCED, set={"name": '"></iframe><script>alert(1)</script>'})
    frame = re.fullmatch(
        r'<iframe sandbox="allow-scripts" [^<>]* srcdoc="([^"<>]*)"></iframe>', result._repr_html_()
    )
    assert html.unescape(frame[1]) == result.render("html")
    assert "<script>alert" not in result.render("html")


def test_a_notebook_gets_other_results_as_text():
    result = cs.resolve(BALANCED, set={"name": "<b>"})
    text = re.fullmatch("<pre>([^<>]*)</pre>", result._repr_html_())
    assert html.unescape(text[1]) == str(result)


def test_a_result_and_an_error_can_be_sent_to_another_process():
    with pytest.raises(cs.Infeasible) as raised:
        cs.run(BALANCED, set={"job.parallelism.zero": 0})
    result, sent = raised.value.result, pickle.loads(pickle.dumps(raised.value)).result
    assert sent == result
    assert str(sent) == str(result)
    assert sent._repr_html_().startswith("<pre>")
    with pytest.raises(cs.InputError, match="before copying"):
        sent.render("html")
    result.render("html")
    assert pickle.loads(pickle.dumps(result))._repr_html_() == result._repr_html_()

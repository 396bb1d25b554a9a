import re

import nbclient
import nbformat
import pytest


def test_the_notebook_runs_to_its_plot(root, folder, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(folder / "ipython"))
    notebook = nbformat.read(root / "examples/notebook/quote.ipynb", as_version=4)
    nbclient.execute(notebook, cwd=folder, timeout=300)
    shown = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any(data.get("text/html", "").startswith("<iframe") for data in shown)
    assert any("image/png" in data for data in shown)


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_manuals_python_runs(page, root):
    blocks = re.findall(r"^```python\n(.*?)^```", (root / page).read_text(), re.DOTALL | re.MULTILINE)
    assert blocks
    names = {}
    for block in blocks:
        exec(block, names)
    for name in [name for name in names if name.startswith("test_")]:
        names[name]()

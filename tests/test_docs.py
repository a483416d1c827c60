"""The manual's examples, as they are printed."""

import re
from pathlib import Path

import pytest
from helpers import TINY_ACTIVE, metrics, train

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = [
    pytest.param(code, output, id=f"{page.stem}-{number}")
    for page in PAGES
    for number, (code, output) in enumerate(
        re.findall(r"```python\n((?:(?!```).)*)```\n+```text\n(.*?)```", page.read_text(), re.DOTALL)
    )
]


@pytest.mark.parametrize(("code", "output"), EXAMPLES)
def test_an_example_prints_what_the_page_says(code, output, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(code, {})
    assert capsys.readouterr().out == output


@pytest.mark.parametrize(
    "code", re.findall(r"```python\n(.*?)```", (ROOT / "docs/lightning.md").read_text(), re.DOTALL)
)
def test_a_user_s_model_ear_or_corpus_takes_15_lines_and_learns(code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(code, names := {"__name__": "example"})
    before, after = (each[0]["inverse_mse"] for each in names["task"].history)
    assert after < before and sum(map(bool, code.splitlines())) <= 15


def test_the_example_of_a_user_s_simulator_and_strategy_runs(tmp_path, monkeypatch):
    page = (ROOT / "docs/configuration.md").read_text()
    for name, content in re.findall(r"```\w+\n# file: (\S+)\n(.*?)```", page, re.DOTALL):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    arguments = re.search(r"PYTHONPATH=\. vocallearn train (.*?)```", page, re.DOTALL)[1].replace("\\", "").split()
    out = train(tmp_path / "run", *arguments, *TINY_ACTIVE, "iterations=1")
    assert "my_lab.StiffJaw" in (out / "config.yaml").read_text() and len(metrics(out)["iterations"]) == 2


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    assert all((page.parent / target).exists() for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()))

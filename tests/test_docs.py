"""The manual's code and the examples run, and the manual covers what is public."""

import re
import runpy
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

import grainstat as gs
from grainstat._cli import main
from grainstat._ladder.schema import LAYOUT
from grainstat._scoring.metrics import BUILT_IN

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"(?<!<!-- not run -->\n)^```(python|console)\n(.*?)^```", re.M | re.S)
PAGES = [
    p for p in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if BLOCK.search(p.read_text())
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
@pytest.mark.filterwarnings("ignore::grainstat.GrainstatWarning")
def test_the_code_on_a_page_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in BLOCK.findall(page.read_text()):
        if language == "python":
            exec(compile(code, str(page), "exec"), names)
        for command in re.findall(r"^\$ grainstat (.*)", code.replace("\\\n", ""), re.M):
            result = CliRunner().invoke(main, shlex.split(command), catch_exceptions=False)
            assert result.exit_code == 0, result.output


def test_week_or_month():
    assert runpy.run_path(ROOT / "examples" / "week_or_month.py")["ladder"]["roc_auc"].mean() > 0.8


def test_outside_predictions():
    assert (
        runpy.run_path(ROOT / "examples" / "outside_predictions.py")["result"]["verdict"]
        == "better"
    )


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("api", gs.__all__),
        ("format", LAYOUT),
        ("statistics", BUILT_IN),
        (
            "command-line",
            [p.opts[0] for c in main.commands.values() for p in c.params if p.opts[0][0] == "-"],
        ),
    ],
)
def test_everything_public_is_documented(page, names):
    text = (ROOT / "docs" / f"{page}.md").read_text()
    assert [name for name in names if f"`{name}" not in text] == []

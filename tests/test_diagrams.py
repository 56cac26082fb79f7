import os
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from turnkeeper.cli import gallery, main
from turnkeeper.machines import CHARTS
from turnkeeper.machines.chart import name_of, rules

pytestmark = pytest.mark.structure
COMMITTED = Path(__file__).parents[1] / "diagrams"


def test_the_committed_diagrams_are_not_stale():
    committed = {
        path.name: path.read_text(encoding="utf-8") for path in COMMITTED.iterdir() if path.suffix != ".svg"
    }
    assert committed == gallery.sources(), "run `make diagrams`"


@pytest.mark.parametrize("which", ["rendered now", "committed"])
def test_each_picture_shows_every_transition_that_does_something(tmp_path, which):
    if which == "rendered now":
        if not shutil.which("dot") and not os.environ.get("CI"):
            pytest.skip("Graphviz is not installed")
        assert main(["diagrams", "--out", str(tmp_path)]) == 0
    for chart in CHARTS:
        picture = ElementTree.parse(
            (COMMITTED if which == "committed" else tmp_path) / f"{name_of(chart)}.svg"
        )
        groups = picture.findall(".//{*}g[@class]")
        texts = {
            group.find("{*}title").text: " ".join(" ".join(group.itertext()).split()) for group in groups
        }
        for rule in rules(chart):
            if rule.possible and (rule.actions or rule.source != rule.target):
                place = rule.source if rule.source == rule.target else f"{rule.source}->{rule.target}"
                guard = f" [{rule.condition}]" * bool(rule.guard)
                assert (
                    rule.event + guard + f" / {', '.join(rule.actions)}" * bool(rule.actions) in texts[place]
                )


def test_without_dot_the_sources_are_written_and_it_says_how_to_install_it(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", "")
    assert main(["diagrams", "--out", str(tmp_path / "new")]) == 0
    assert {path.suffix for path in (tmp_path / "new").iterdir()} == {".dot", ".md"}
    assert "apt-get install graphviz" in capsys.readouterr().err

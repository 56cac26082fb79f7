import os
import re
import shutil
from collections import defaultdict
from pathlib import Path
from xml.etree import ElementTree

import pytest

from turnkeeper.cli import gallery, main, overview, sequence
from turnkeeper.cli.stories import STORIES, plain_turn, result_told_again
from turnkeeper.diagrams import charts as diagrams
from turnkeeper.machines.runtime.declaring import RAISE, TELL, rules
from turnkeeper.verify.catalog import DRIVERS

pytestmark = pytest.mark.structure
COMMITTED = Path(__file__).parents[2] / "diagrams"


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
    for driver in DRIVERS:
        texts = defaultdict(set)
        for graph in diagrams.pictures(driver):
            picture = ElementTree.parse(
                (COMMITTED if which == "committed" else tmp_path) / f"{graph.name}.svg"
            )
            # At 900 pixels, or 675 points, the text is then at least nine tenths of its size.
            assert int(picture.getroot().get("width").removesuffix("pt")) <= 750, graph.name
            for node in picture.findall(".//{*}g[@class='node']"):
                sources, _, target = node.find("{*}title").text.partition(".")[2].partition(" to ")
                words = re.findall(r"\w+", " ".join(node.itertext()))
                for source in sources.split("+"):
                    texts[source, target or source] |= set(words)
        for rule in rules(driver.chart):
            assert {fact.name for fact in rule.facts} <= texts["", ""], "each guard is shown in full"
            if rule.does_something:
                actions = {action.removeprefix(RAISE).removeprefix(TELL) for action in rule.actions}
                guard = re.findall(r"\w+", diagrams.condition_of(driver, rule))
                raised = diagrams.raised_by(driver, rule)
                assert {rule.event, *guard, *actions, *raised} <= texts[rule.source, rule.target]


def test_without_dot_the_sources_are_written_and_it_says_how_to_install_it(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", "")
    assert main(["diagrams", "--out", str(tmp_path / "new")]) == 0
    assert {path.suffix for path in (tmp_path / "new").iterdir()} == {".dot", ".md"}
    assert "apt-get install graphviz" in capsys.readouterr().err


@pytest.mark.parametrize("tell", STORIES)
def test_a_story_fits_a_page_and_shows_each_step_on_a_chart_that_moves(tell):
    story = tell()
    picture = ElementTree.parse(COMMITTED / f"story-{story.name}.svg").getroot()
    assert int(picture.get("width").removesuffix("pt")) <= 750
    assert int(picture.get("height").removesuffix("pt")) <= 1060  # as A4 is to its width
    assert {each.label for each in story.arrows} <= {
        each.text.lstrip("↻ ") for each in picture.findall(".//{*}text")
    }
    moving = {each.target for each in story.arrows if each.states}
    passing_on = {each.source for each in story.arrows if each.target in moving}
    assert moving <= set(sequence.lanes_of(story)[1:-1]) <= moving | passing_on


def test_the_story_of_a_result_has_it_sent_twice_and_the_overview_has_its_arrows():
    story = result_told_again()
    assert [each.states for each in story.arrows if each.target == "notification"] == [
        ("sent",),
        ("queued",),
        ("sent",),
    ]
    assert '"The floor" -> Notifications [label=dispatch' in overview.picture([story]).source
    assert '"The floor" -> Notifications' not in overview.picture([plain_turn()]).source

"""The timeline page, as headless Chromium lays it out."""

import html
import io
import json
import os
import re
import shutil
import subprocess

import pytest
from rig import Rig
from samples import lines_of, recorded, sample_events

from turnkeeper.cli import main

pytestmark = pytest.mark.structure

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
FLAGS = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
FLAGS += " --disable-component-update --disable-sync --allow-file-access-from-files --dump-dom"

# The page allows no script, so a parent page measures it from outside.
PROBE = """<iframe src="call.html" width="1400" onload="
  const page = this.contentDocument, box = e => e.getBoundingClientRect();
  const bars = entry => [...entry.querySelectorAll('i')]
    .map(i => [i.className, i.textContent, box(i).left, box(i).right]);
  const lanes = [...page.querySelectorAll('.lane')].slice(1).map(lane => [lane.firstChild.textContent,
    [...lane.querySelectorAll('.entry')].sort((a, b) => box(a).left - box(b).left)
      .map(e => [e.lastChild.textContent, bars(e)])]);
  const tags = [...new Set([...page.querySelectorAll('*')].map(e => e.localName))];
  const crossed = [...page.querySelectorAll('del')].map(e => e.textContent);
  this.width = 390;
  const broken = [...page.querySelectorAll('td:not(.prose)')].filter(e => {
    const range = page.createRange();
    range.selectNodeContents(e);
    return range.getClientRects().length > 1;
  }).map(e => e.textContent).concat(page.documentElement.scrollWidth > 390 ? ['the page'] : []);
  document.body.textContent = JSON.stringify(
    {lanes: Object.fromEntries(lanes), tags, crossed, broken, scripts: page.scripts.length,
     text: page.body.innerText});
"></iframe>"""


@pytest.fixture
def show(tmp_path):
    if CHROMIUM is None:
        assert not os.environ.get("CI"), "CI must install Chromium"
        pytest.skip("Chromium is not installed")

    def run(log):
        (tmp_path / "call.jsonl").write_bytes(log)
        (tmp_path / "probe.html").write_text(PROBE)
        assert main(["replay", str(tmp_path / "call.jsonl"), "--html", str(tmp_path / "call.html")]) == 0
        as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
        command = [CHROMIUM, *FLAGS.split(), *as_root, f"--user-data-dir={tmp_path / 'profile'}"]
        dom = subprocess.run(
            [*command, (tmp_path / "probe.html").as_uri()], capture_output=True, timeout=120, check=True
        )
        return json.loads(html.unescape(re.search("<body>(.*)</body>", dom.stdout.decode(), re.S)[1]))

    return run


def test_lanes_show_the_reserved_slot_the_interruption_and_each_wait(show):
    page = show(recorded("openai"))
    user, assistant, tools, notifications = page["lanes"].values()
    assert list(page["lanes"]) == ["User", "Assistant", "Tools", "Notifications"]
    (_, (_, reserved)), (_, (answer, _)) = user[0], assistant[0]
    assert reserved[0] == "reserved"
    assert reserved[2] < answer[2] < answer[3] < reserved[3], "the slot stays reserved all through its answer"
    (cut,) = [bar for _, bars in assistant for bar in bars if "interrupted" in bar[0]]
    assert cut[3] == pytest.approx(user[2][1][0][2], abs=2), "the cut is drawn where the caller began"
    assert page["crossed"] == ["and the confirmation code is X42."] * 2
    assert "The caller was speaking." in page["text"]
    assert tools[0][0] == "find_table: answered"
    assert [bar[1] for bar in notifications[0][1]].count("sent") == 2
    assert all(each in page["text"] for each in ("waited 5.6 s", '"guests": 4', "Searching. The result"))


def test_at_a_phones_width_no_number_or_name_is_broken_and_no_label_is_cut(show):
    page = show(recorded("openai"))
    labels = [bar for _, bars in page["lanes"]["Notifications"] for bar in bars if bar[1]]
    assert page["broken"] == []
    assert labels
    assert all(right - left >= 6 * len(label) for _, label, left, right in labels)


def test_a_log_without_times_is_laid_out_by_event_order(show):
    page = show(lines_of(sample_events("openai")))
    assert [text[:6] for text, _ in page["lanes"]["User"]] == ["I'd li", "Friday", "Great!"]
    assert "the axis counts its lines" in page["text"]


def test_markup_stays_text_and_the_page_needs_nothing_else(show):
    markup = """"><img src=x onerror=alert(1)></p><script>document.write('&amp;')</script>"""
    call = Rig("gemini", record=(log := io.StringIO()))
    call.notify(markup)
    call.asks(markup)
    call.calls("c1", markup, {markup: markup})
    call.answer_tool("c1", markup)
    call.replies(markup)
    page = show(log.getvalue().encode())
    assert [markup in entries[0][0] for entries in page["lanes"].values()] == [True] * 4
    assert not {"img", "link", "iframe"} & set(page["tags"])
    assert page["scripts"] == 2, "the page's own script, and its data"

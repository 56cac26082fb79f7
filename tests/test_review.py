"""`states`, `draw`, and the charts on the timeline page."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from samples import recorded

from turnkeeper import Conversation
from turnkeeper.cli import main
from turnkeeper.diagrams import draw

pytestmark = pytest.mark.structure


def test_a_picture_marks_the_state_and_the_fact_that_keep_a_result_back():
    call = Conversation("gemini")
    call.set_user_speaking(True)
    call.set_held(True)
    source = draw(call, "floor").source
    marked = [line.split()[0] for line in source.splitlines() if "#ffd866" in line]
    assert marked == [f'"floor.{state}"' for state in call.states["floor"]]
    assert "user_speaking is now true" in source
    assert "audio_playing is now false" in source


@pytest.mark.parametrize("width", [390, 1280])
def test_the_page_shows_the_charts_at_a_moment_chosen_by_keyboard(tmp_path, width):
    (tmp_path / "call.jsonl").write_bytes(recorded("openai"))
    assert main(["replay", str(tmp_path / "call.jsonl"), "--html", str(tmp_path / "call.html")]) == 0
    assert (tmp_path / "call.html").read_text().count('id="floor.open"') == 1
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, requests = browser.new_page(viewport={"width": width, "height": 800}), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "call.html").as_uri())
        page.locator("summary", has_text="speakers").click()
        speakers = page.locator('[data-chart="speakers"]')
        expect(speakers).to_contain_text("quiet")
        page.focus("#moment")
        for _ in range(3):
            if "provider_hears" not in speakers.inner_text():
                page.keyboard.press("ArrowRight")
        expect(page.locator("#taken")).to_contain_text("speakers: quiet --provider_speech")
        assert (
            page.locator('[id="speakers.provider_hears"] > path').first.evaluate(
                "path => getComputedStyle(path).fill"
            )
            == "rgb(255, 216, 102)"
        )
        assert (page.evaluate("document.documentElement.scrollWidth"), len(requests)) == (width, 1)
        page.screenshot(path=tmp_path / "page.png")

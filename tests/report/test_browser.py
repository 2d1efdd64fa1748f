"""The report in Chromium."""

import shutil
import threading

import pytest
from tests.report.stored import HOSTILE, add, completed, create, failed, scored

import aeaccel
from aeaccel.report.live import LiveReport
from aeaccel.store.store import Store

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")

QUIET = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"
)


@pytest.fixture
def page():
    """Playwright runs an event loop in this thread, so it must not outlive the test."""
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        flags = [*QUIET.split(), "--disable-sync"]
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags).new_page()
        page.errors, page.asked = [], []
        page.on("console", lambda message: message.type == "error" and page.errors.append(message.text))
        page.on("pageerror", lambda error: page.errors.append(error))
        page.on("request", lambda request: page.asked.append(request.url))
        yield page


def test_sections_are_reached_charts_draw_and_markup_stays_text(tmp_path, page):
    chart = aeaccel.Chart(HOSTILE, HOSTILE, "y", [aeaccel.Series(HOSTILE, [1], [1], [HOSTILE])] * 2)
    grid = aeaccel.Heatmap("grid", "x", "y", [HOSTILE], ["r"], [[1]], [[HOSTILE]], folded=True)
    findings = aeaccel.Exhibit(HOSTILE, [chart, grid], [aeaccel.Claim("exact", HOSTILE)]).findings()
    result = {"findings": findings, "winner": 2}
    completed(tmp_path, (1.0, 2.0), (0.0, 0.0), {HOSTILE: (0.0, 1.0)}, result=result, name=HOSTILE)
    with Store.open(tmp_path, write=True) as store:
        add(store, f"x = {HOSTILE}", scored(2.0, insights={"hint": HOSTILE}), 1, description=HOSTILE)
        add(store, "x = 3", failed(HOSTILE))
    page.goto(url := aeaccel.write_report(tmp_path).as_uri())
    assert page.title().startswith(HOSTILE) and page.inner_text("h1") == HOSTILE

    links = page.locator("nav a").all()
    for link in links[1:]:
        link.click()
        section = page.locator(link.get_attribute("href"))
        page.wait_for_selector(f"nav a[aria-current][href='{link.get_attribute('href')}']")
        assert 0 < section.bounding_box()["y"] < page.viewport_size["height"]
        for drawn in section.locator("details[open] .chart").all():
            drawn.locator(".point, .hm image").first.wait_for(state="attached")
    assert len(links) == 8

    assert not page.is_visible("#step-1 ins")
    page.locator("#step-1 summary").press("Enter")
    assert page.inner_text("#step-1 ins") == "+x = 1" and page.inner_text("#step-2 ins") == f"+x = {HOSTILE}"
    assert HOSTILE in page.text_content("#lineage table") and HOSTILE in page.inner_text("#failures")
    assert page.text_content("#task-1 .xtitle") == page.text_content("#task-1 .legendtext") == HOSTILE
    page.locator("#task-1 .nsewdrag").hover()
    assert HOSTILE in page.text_content("#task-1 .hovertext .nums")
    page.click("#task-2 summary")
    assert page.text_content("#task-2 .xtick text") == HOSTILE

    page.set_viewport_size({"width": 360, "height": 700})
    page.wait_for_selector("#task-1 .main-svg[width^='33']")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.evaluate("window.hit") is None and not page.locator("img").count()
    assert not page.errors and [each for each in page.asked if not each.startswith("data:")] == [url]

    page.evaluate("document.body.insertAdjacentHTML('beforeend', '<svg onload=window.hit=1></svg>')")
    page.evaluate("document.body.lastChild.dispatchEvent(new Event('load'))")
    assert page.evaluate("window.hit") is None, "the policy must stop what escaping might miss"


def test_the_live_page_follows_the_run_and_keeps_the_readers_place(tmp_path, page):
    with Store.open(create(tmp_path), write=True) as store, LiveReport(tmp_path) as server:
        for at in (1, 2, 3):
            add(store, f"x = {at}", scored(float(at)), at - 1)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            page.goto(server.url)
            page.locator("#progress .nsewdrag").scroll_into_view_if_needed()
            box = page.locator("#progress .nsewdrag").bounding_box()
            page.mouse.move(box["x"] + 50, box["y"] + 50)
            page.mouse.down()
            page.mouse.move(box["x"] + 400, box["y"] + 150)
            page.mouse.up()
            view = "document.querySelector('#progress .chart').layout.xaxis.range"
            page.click("#step-1 summary")
            page.click("nav a[href='#islands']")
            zoom, place = page.evaluate(view), page.locator("#islands").bounding_box()["y"]
            for at in (4, 5, 6):
                add(store, f"x = {at}", scored(float(at)), at - 1)
            page.wait_for_selector("#step-6")
        finally:
            server.shutdown()
        assert "Best so far: #6" in page.inner_text("#verdict") and page.is_visible("#step-1 ins")
        assert page.locator("#islands").bounding_box()["y"] == pytest.approx(place, abs=2)
        assert page.evaluate("document.querySelector('#progress .chart').data[0].y") == [1, 2, 3, 4, 5, 6]
        assert page.evaluate(view) == zoom and zoom[1] < 9 and not page.errors

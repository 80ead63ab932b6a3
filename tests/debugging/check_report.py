"""The page of mpirun --report, in Chromium.

`make check-report` runs this where there is no network. It leaves a picture of each page in the
folder `report` of the build.
"""
import re
import socket
import time

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
from selenium.webdriver.common.by import By

from harness import BUILD, program
from harness.profiles import place

IMBALANCE = program("tests/programs/imbalance")
COMPUTING, WAITING = [0xc6, 0xdf, 0xee], [0xee, 0x6a, 0x3f]


@pytest.fixture(scope="module")
def browser():
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "run `make check-report`"
    options = webdriver.ChromeOptions()
    options.binary_location = "/usr/bin/chromium"
    # Chromium's sandbox refuses root, which the network namespace needs.
    for flag in "--headless", "--no-sandbox", "--window-size=1300,1700", "--disable-dev-shm-usage":
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options) as driver:
        yield driver


class Page:
    def __init__(self, browser, lam, name):
        self.browser, self.lam, self.name = browser, lam, name

    def open(self, ranks, *arguments, flags=()):
        path = self.lam.work / "report.html"
        self.lam.run("mpirun", "-np", ranks, "--report", path, *flags, IMBALANCE, *arguments)
        start = time.monotonic()
        self.browser.get(path.as_uri())
        print(f"{path.stat().st_size / 1e6:.1f} MB, opened in {time.monotonic() - start:.1f} s")
        self.photograph("whole")

    def __getitem__(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        return [each.text for each in self.browser.find_elements(By.CSS_SELECTOR, selector)]

    def evaluate(self, expression):
        """Its value, once what is due has been drawn."""
        return self.browser.execute_async_script(
            f"requestAnimationFrame(() => arguments[0]({expression}))")

    def photograph(self, moment):
        (BUILD / "report").mkdir(exist_ok=True)
        self.browser.save_screenshot(str(BUILD / "report" / f"{self.name}-{moment}.png"))

    def span(self):
        return self.evaluate("[timeline.view.start, timeline.view.span]")

    def pixel_of(self, row, share):
        """The place in the timeline, so far across a row."""
        return self.evaluate(
            f"[LEFT + timeline.view.width * {share}, timeline.view.yOf({row} + 0.2)]")

    def colour_at(self, x, y):
        return self.evaluate(
            f"[...timeline.canvas.getContext('2d').getImageData({x}, {y}, 1, 1).data].slice(0, 3)")

    def tooltip_at(self, selector, x, y):
        canvas = self[selector]
        self.browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", canvas)
        ActionChains(self.browser).move_to_element_with_offset(
            canvas, round(x - canvas.size["width"] / 2),
            round(y - canvas.size["height"] / 2)).perform()
        return self["#tooltip"].text


@pytest.fixture
def page(browser, lam, request):
    yield Page(browser, lam, request.node.name)
    assert [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"] == []
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []


def test_the_verdict_comes_first_and_leads_to_the_timeline(page):
    page.open(4, "allreduce")
    assert "rank 3 caused" in page["main > :is(section):first-of-type h1"].text
    assert re.match(rf"Ranks 0-2 waited .* at {place('allreduce')} for rank 3, which was computing",
                    page["#causes .text"].text)
    assert not page["#summarised"].is_displayed()
    page["#causes button"].click()
    waiter, culprit = page.pixel_of(0, 0.45), page.pixel_of(3, 0.45)
    assert (page.colour_at(*waiter), page.colour_at(*culprit)) == (WAITING, COMPUTING)
    assert re.search(r"MPI_Allreduce at .* waiting for rank 3",
                     page.tooltip_at("#timeline", *waiter), re.DOTALL)
    assert f"after MPI_Comm_rank at {place('slow')}" in page.tooltip_at("#timeline", *culprit)


def test_the_timeline_zooms_and_pans(page):
    page.open(4, "ring")
    canvas, (_, whole) = page["#timeline"], page.span()
    middle = ScrollOrigin.from_element(canvas)
    ActionChains(page.browser).scroll_from_origin(middle, 0, -400).perform()
    page.lam.until(lambda: page.span()[1] < whole / 2)
    start, span = page.span()
    assert start < whole / 2 < start + span
    ActionChains(page.browser).drag_and_drop_by_offset(canvas, -200, 0).perform()
    assert page.span() == pytest.approx(
        [start + span * 200 / page.evaluate("timeline.view.width"), span])
    canvas.send_keys("+", Keys.ARROW_LEFT)
    assert page.span()[1] == pytest.approx(span / 2)
    page["#whole-run"].click()
    assert page.span() == [0, whole]


def test_messages_are_arrows(page):
    page.open(4, "chain")
    assert page.evaluate("timeline.arrows.length") == 12
    page.evaluate("(timeline.showSpan({start: messages[1].sent - 1e5,"
                  " end: messages[1].received + 1e5}), timeline.draw())")
    arrow = page.evaluate("timeline.arrows.find(arrow => arrow.message === messages[1])")
    text = page.tooltip_at("#timeline", (arrow["x0"] + arrow["x1"]) / 2,
                           (arrow["y0"] + arrow["y1"]) / 2)
    assert "Message from rank 1 to rank 0\n8 B, tag 7" in text
    page.photograph("arrow")


def test_the_sites_sort_and_the_heat_map_tells_kinds_apart(page):
    page.open(3, "traffic", 70)
    page["#sites th:nth-child(3) button"].click()
    assert page.texts("#sites tbody tr:first-child td")[2] == "210"
    page["#all-sites"].click()
    assert len(page.texts("#sites tbody tr")) == page.evaluate("profile.sites.length")
    page["#traffic-kinds button:last-child"].click()
    assert page.tooltip_at("#traffic", 52 + 135, 38 + 45) == "5.0 kB\nfrom rank 0 to rank 1"


def test_threads_have_rows_of_their_own(page):
    page.open(2, "threads")
    assert page.evaluate("rows.map(row => row.rank)") == [0, 0, 1]


def test_names_from_the_program_stay_text(page):
    odd = "</script><script>document.title = 'ran'</script>"
    page.open(2, "odd_name", odd)
    name = '<img src=x onerror=alert(1)><!--<script>&amp;\\".c:3'
    assert odd.replace("'", "'\\''") in page["#command"].text
    assert name in page["#causes code"].text and name in page.texts("#sites code")
    assert name in page.tooltip_at("#timeline", *page.pixel_of(0, 0.6))
    assert page.evaluate("[document.images.length, document.scripts.length]") == [0, 2]


@pytest.mark.deadline(600)
def test_a_thousand_ranks_and_ten_million_calls(page):
    page.open(1000, "many", 3, flags=["-ssi", "rpi_usysv_yield_us", 0])
    assert page.evaluate("profile.calls") > 10_000_000
    assert re.match(r"This timeline is a summary of 10,\d{3},\d{3} calls", page["#summarised"].text)
    assert (page.lam.work / "report.html").stat().st_size < 30e6
    print("drawn in", page.evaluate(
        "(start => (timeline.draw(), performance.now() - start))(performance.now())"), "ms")
    page["#next-window"].click()
    for _ in range(6):
        page["#fewer-ranks"].click()
    assert page.evaluate("timeline.view.rowHeight") >= 16
    assert sum(page.span()) == page.evaluate("windows.find(each => each.start > 1).end")
    page.photograph("window")

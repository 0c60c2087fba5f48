"""The page in a real browser, with real clicks and keys. Every test also fails on an error or a request."""

import io
import shutil

import numpy as np
import pytest
from PIL import Image

from face3d.report import write_report
from face3d.report.page import page_html
from pictures.conftest import MARKUP_LABEL, MARKUP_NAME
from pictures.looking import data_in, skin_share

playwright = pytest.importorskip("playwright.sync_api")
pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on the PATH")


@pytest.fixture(scope="module")
def tab():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium")).new_page(offline=True)


@pytest.fixture
def visit(tab, tmp_path):
    """Open a copy of a page, away from every other file."""
    alone, happened = tmp_path / "alone.html", []
    listeners = {
        "request": lambda request: request.url == alone.as_uri() or happened.append(request.url),
        "console": lambda message: happened.append(message.text),  # A request that the page's policy stops.
        "pageerror": lambda error: happened.append(error),
        "dialog": lambda dialog: happened.append(dialog.message) or dialog.dismiss(),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)

    def opened(path):
        tab.goto(shutil.copy(path, alone).as_uri())
        return tab

    yield opened
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert not happened


@pytest.fixture
def page(visit, finished_study):
    return visit(finished_study / "report.html")


def names(page):
    return page.locator(".card .name").all_inner_texts()


def column(page, title):
    number = page.locator("main th").all_inner_texts().index(title) + 1
    return page.locator(f"main td:nth-child({number})").all_inner_texts()


def test_faces_and_failures_are_on_the_screen(page):
    assert set(names(page)[:2]) == {"<i>broken", "board"}
    assert page.locator("#statuses b").all_inner_texts() == ["5", "3", "0", "2"]
    picture = page.locator(".card", has_text="secret_adult").locator("img").screenshot()
    assert skin_share(Image.open(io.BytesIO(picture)).convert("RGB")) > 0.2
    page.click("#tabs [value=Problems]")
    reasons = dict(zip(column(page, "scan"), column(page, "reason"), strict=True))
    assert set(reasons) == {"scans/<i>broken.ply", "scans/board.xyz"}
    assert "found none" in reasons["scans/board.xyz"]


def test_markup_in_names_and_labels_stays_text(page):
    def elements_made_of_text():
        return page.locator(
            "u, #bold, img:not(.picture), .name *, .link *, dd b, script:not(body > *)"
        ).count()

    assert page.inner_text("h1") == "<u>secret_results"
    assert page.title() == "<u>secret_results · face3d report"
    assert MARKUP_NAME in names(page)
    page.locator(".card", has_text=MARKUP_NAME).click()
    assert page.inner_text("dialog h2") == MARKUP_NAME
    assert {MARKUP_LABEL, f"scans/{MARKUP_NAME}.ply"} <= set(page.locator("dd").all_inner_texts())
    assert elements_made_of_text() == 0
    page.keyboard.press("Escape")
    page.click("#tabs [value=Table]")
    assert MARKUP_NAME in column(page, "name") and MARKUP_LABEL in column(page, "subject")
    assert elements_made_of_text() == 0


def test_sorting_by_quality_a_measurement_or_a_label(page, finished_study):
    page.select_option("#sort", "quality")
    scans = [scan for scan in data_in(finished_study / "report.html")["scans"] if scan["quality"]]
    assert names(page)[:3] == [scan["name"] for scan in sorted(scans, key=lambda scan: scan["quality"])]
    page.click("#direction")
    assert names(page)[:3] == [scan["name"] for scan in sorted(scans, key=lambda scan: -scan["quality"])]
    page.click("#tabs [value=Table]")
    page.click("th >> text=biocular width")
    assert column(page, "name")[:3] == ["infant", MARKUP_NAME, "secret_adult"]
    page.keyboard.press("Enter")
    assert column(page, "name")[:3] == ["secret_adult", MARKUP_NAME, "infant"]
    page.click("th >> text='age'")
    assert column(page, "age") == ["0.5", "9", "30", "", ""]


def test_filtering_and_stepping_through(page):
    page.fill("#search", "AGE=0.5")
    assert names(page) == ["infant"]
    page.fill("#search", "nobody")
    assert page.inner_text("main") == "No scan passes the filter."
    page.fill("#search", "")
    page.click("#statuses .ok")
    listed = names(page)
    page.locator(".card").first.click()
    for key, index in (("ArrowLeft", 0), ("ArrowRight", 1), ("ArrowRight", 2), ("ArrowRight", 2)):
        page.keyboard.press(key)
        assert page.inner_text("dialog h2") == listed[index]
    assert "nose width (mm)" in page.inner_text("dialog .values")
    page.click("#close")
    assert not page.is_visible("dialog")


def test_the_page_for_sharing(visit, results):
    page = visit(write_report(results, pictures=False).path)
    assert column(page, "name") == [f"Scan {number}" for number in range(1, 6)]
    page.click("text=Scan 5")
    assert "nose width (mm)" in page.inner_text("dialog")
    assert page.locator("img").count() == 0


def test_a_thousand_scans_are_sorted_and_summed_up_but_shown_a_page_at_a_time(
    visit, finished_study, tmp_path
):
    study, pictures = (data_in(finished_study / "report.html", part) for part in ("study", "pictures"))
    model, widths = study["scans"][-1], np.random.default_rng(0).normal(90, 4, 1000).round(3)
    unseen = np.arange(1000) % 10 == 0
    study["scans"] = [
        model | {"name": f"s{index}", "values": [[width, 1, int(unseen[index])], *model["values"][1:]]}
        for index, width in enumerate(widths.tolist())
    ]
    (tmp_path / "large.html").write_text(page_html("Large", study, pictures), "utf-8")
    page = visit(tmp_path / "large.html")
    assert names(page) == [f"s{index}" for index in range(60)]

    page.click("#tabs [value=Measurements]")
    kept = widths[~unseen]
    summary = [float(column(page, title)[0]) for title in ("n", "mean", "SD", "least", "most")]
    assert summary == pytest.approx([900, kept.mean(), kept.std(ddof=1), kept.min(), kept.max()], abs=0.051)
    page.click("main >> text=biocular width")
    page.click("#next-page")
    assert names(page) == [f"s{index}" for index in np.argsort(-widths, kind="stable")[60:120]]
    assert page.inner_text("#range") == "61\N{EN DASH}120 of 1000"

"""Time the report of a large study: writing it, writing it again, and using it in headless Chromium.

Needs the test extra, and chromium on the PATH. Exits with status 1 if the page is slow to answer.
"""

import argparse
import shutil
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

import face3d
from face3d.io import landmarks
from face3d.report import write_report

SAMPLES = sorted((Path(__file__).parents[1] / "sample_scans").glob("*.ply"))
SLOWEST_OPENING_S, SLOWEST_STEP_S = 2.0, 1.0
_PAINTED = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"


def make_results(sources, count, folder):
    """Landmark each source once, and repeat its result with the points moved, so that no two are alike."""
    face3d.landmark_study(sources, folder / "once", jobs=1)
    originals = [landmarks.load(path) for path in sorted((folder / "once").glob("*.json"))]
    rng = np.random.default_rng(0)
    for index in range(count):
        saved = originals[index % len(originals)]
        marks = saved.result.landmarks
        points = marks.points + rng.normal(0, 0.5 / saved.result.unit.mm_per_unit, marks.points.shape)
        result = replace(saved.result, landmarks=replace(marks, points=points))
        landmarks.save(folder / f"study/{index:05}.json", replace(saved, result=result))
    return folder / "study"


def seconds(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def browser_seconds(path):
    """Return the time of each step, until its result is painted."""
    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page(offline=True)
        steps = {
            "open": lambda: page.goto(path.as_uri()),
            "sort": lambda: page.select_option("#sort", "nose width"),
            "show a scan": lambda: page.locator(".card").first.click(),
            "close it": lambda: page.keyboard.press("Escape"),
            "table": lambda: page.click("#tabs [value=Table]"),
            "summary": lambda: page.click("#tabs [value=Measurements]"),
            "filter": lambda: page.fill("#search", "001"),
        }
        return {
            name: seconds(lambda step=step: (step(), page.evaluate(_PAINTED))) for name, step in steps.items()
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="*", type=Path, default=SAMPLES, help="scans to repeat")
    parser.add_argument("--scans", type=int, default=1000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        results = make_results(arguments.sources, arguments.scans, Path(folder))
        page = results / "report.html"
        first, again = (seconds(lambda: write_report(results)) for _ in range(2))
        print(f"{arguments.scans} scans: written in {first:.0f} s, again in {again:.0f} s")
        print(f"The page: {page.stat().st_size / 1e6:.1f} MB")
        taken = browser_seconds(page)
    print("In Chromium:", ", ".join(f"{name} {value:.2f} s" for name, value in taken.items()))
    sys.exit(taken.pop("open") > SLOWEST_OPENING_S or max(taken.values()) > SLOWEST_STEP_S)


if __name__ == "__main__":
    main()

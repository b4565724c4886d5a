"""Make docs/report.png: the top of a run's report, down to the end of its timeline.

    python scripts/readme_picture.py [RUN]

It needs the `test` extra, and chromium on PATH.
"""

import argparse
import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

from kafkalab.errors import KafkalabError
from kafkalab.history.loading import read_history
from kafkalab.report.pages import run_page
from kafkalab.verdict.judge import judge

ROOT = Path(__file__).resolve().parent.parent
MOST_BYTES = 300_000
WIDTH = 1208
# Without these Chromium calls home.
FLAGS = ["--disable-gpu", "--no-first-run", "--disable-background-networking", "--disable-component-update"]


def picture(html: str, chromium: str) -> bytes:
    """As sharp as fits in `MOST_BYTES`."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=FLAGS)
        for scale in (1.5, 1.25, 1):
            page = browser.new_page(viewport={"width": WIDTH, "height": 800}, device_scale_factor=scale)
            page.set_content(html)
            height = page.evaluate("document.querySelector('figure').getBoundingClientRect().bottom") + 16
            png = page.screenshot(full_page=True, clip={"x": 0, "y": 0, "width": WIDTH, "height": height})
            if len(png) < MOST_BYTES:
                return png
    sys.exit(f"error: the picture takes {len(png):,} bytes, over {MOST_BYTES:,}\n  choose a simpler run")


def main() -> None:
    parser = argparse.ArgumentParser(description="Make the README's picture from a run's folder.")
    parser.add_argument("run", nargs="?", type=Path, default=ROOT / "tests/report/saved/isolated-leader")
    parser.add_argument("-o", "--output", type=Path, default=ROOT / "docs/report.png")
    arguments = parser.parse_args()
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        sys.exit("error: there is no chromium on PATH\n  install it with your system's package manager")
    try:
        history = read_history(arguments.run)
        size = arguments.output.write_bytes(picture(run_page(history, judge(history)), chromium))
    except (KafkalabError, OSError) as error:
        sys.exit(f"error: {error}")
    print(f"{arguments.output}: {size:,} bytes")


if __name__ == "__main__":
    main()

"""Opening a report in headless Chromium, and holding what it draws against the history's raw lines."""

import json
import os
import shutil
from collections import Counter
from contextlib import contextmanager
from itertools import pairwise

import pytest
from playwright.sync_api import sync_playwright

# Without these Chromium calls home, which has nothing to do with the page.
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def chromium():
    found = shutil.which("chromium") or shutil.which("chromium-browser")
    if found is None and os.environ.get("KAFKALAB_REQUIRE_CHROMIUM") == "1":
        pytest.fail("KAFKALAB_REQUIRE_CHROMIUM=1, and there is no chromium on PATH")
    if found is None:
        pytest.skip("there is no chromium on PATH")
    return found


@contextmanager
def opened(file, scheme="light"):
    """The page at laptop width. It must log nothing, open no dialog, and ask for nothing but itself."""
    executable, address = chromium(), file.resolve().as_uri()
    requests, complaints = [], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, args=FLAGS)
        page = browser.new_page(viewport={"width": 1280, "height": 800}, color_scheme=scheme)
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.on("dialog", lambda dialog: (complaints.append(dialog.message), dialog.dismiss()))
        page.goto(address)
        yield page
        assert page.evaluate("document.documentElement.scrollWidth") <= 1280
        browser.close()
    assert complaints == []
    assert requests == [address]


def drawn(page, selector):
    """The data attributes of each element that matches, and takes up room on the page."""
    return page.eval_on_selector_all(
        selector,
        """all => all.filter(one => one.getBoundingClientRect().width && one.getBoundingClientRect().height)
                     .map(one => ({...one.dataset}))""",
    )


def assert_report_matches_history(folder):
    """For a run that was read to its end. Nothing here is counted by kafkalab's own code."""
    with (folder / "history.jsonl").open(encoding="utf-8") as file:
        events = sorted(map(json.loads, file), key=lambda event: event["t"])
    records = record_counts(events)
    with opened(folder / "report.html") as page:
        arrows = drawn(page, "[data-new-leader]")
        assert [(float(arrow["t"]), int(arrow["newLeader"])) for arrow in arrows] == elections(events)

        bars = Counter()
        for bar in drawn(page, "[data-outcome]"):
            bars[bar["outcome"]] += int(bar["count"])
        assert bars == records
        for outcome in ("acknowledged", "refused", "unknown", "lost"):
            assert page.text_content(f"[data-total={outcome}]").startswith(f"{records[outcome]:,} ")
        assert page.inner_text("[data-figure=lost]") == f"{records['lost']:,}"

        flags = {
            (flag["fault"], node) for flag in drawn(page, "[data-fault]") for node in flag["nodes"].split()
        }
        faults = of(events, "fault")
        assert flags == {(fault["action"], node) for fault in faults for node in fault["nodes"]}

        steps = enumerate(of(events, "step"), 1)
        expected = [
            (place, step["ok"])
            for place, step in steps
            if step["ok"] is False or (step["ok"] and step["verb"] == "expect")
        ]
        assert [(int(mark["step"]), mark["ok"] == "true") for mark in drawn(page, "[data-step]")] == expected

        lanes = {stretch["node"] for stretch in drawn(page, "[data-state]")}
        assert lanes >= {node["name"] for node in events[0]["spec"]["nodes"]}


def of(events, kind):
    return [event for event in events if event["kind"] == kind]


def elections(events):
    """When each leader after the first was first named, in the order of leader epochs."""
    focus = of(events, "focus")[0]
    terms = {}
    for seen in of(events, "seen"):
        if (seen["topic"], seen["partition"]) == (focus["topic"], focus["partition"]):
            named = terms.setdefault(seen["epoch"], [])
            if seen["leader"] is not None:
                named.append((seen["t"], seen["leader"]))
    firsts = [named[0] if named else None for _, named in sorted(terms.items())]
    return [term for before, term in pairwise(firsts) if term and (before is None or before[1] != term[1])]


def record_counts(events):
    writes = of(events, "write")
    read = {source: set() for source in ("group", "final")}
    for event in of(events, "read"):
        read[event["source"]].update(id for id in event["ids"] if id >= 0)
    promised = {write["id"] for write in writes if write["outcome"] == "acknowledged"} | read["group"]
    return Counter(write["outcome"] for write in writes) + Counter(lost=len(promised - read["final"]))

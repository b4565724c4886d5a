"""Every relative link in the Markdown files leads to a file, and to a heading if it names one."""

import re
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

from tests.driving import ROOT

PAGES = sorted(
    [
        *ROOT.glob("*.md"),
        *(page for folder in ("benchmarks", "docs", "examples") for page in (ROOT / folder).rglob("*.md")),
    ]
)


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def links(page):
    inline = (child for token in tokens(page) for child in token.children or ())
    return [url for child in inline if (url := child.attrGet("href") or child.attrGet("src"))]


def anchors(page):
    """As GitHub makes them: lower case, no punctuation, and a number after a heading that repeats."""
    parsed, found = tokens(page), []
    for place, token in enumerate(parsed):
        if token.type == "heading_open":
            text = "".join(child.content for child in parsed[place + 1].children)
            found.append(re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-"))
    return {
        f"{name}-{before}" if (before := found[:place].count(name)) else name
        for place, name in enumerate(found)
    }


def broken(page):
    for link in links(page):
        url = urlsplit(link)
        if url.scheme:
            continue
        target = page.parent / unquote(url.path) if url.path else page
        names_heading = url.fragment and target.suffix == ".md"
        if not target.exists() or (names_heading and unquote(url.fragment) not in anchors(target)):
            yield link


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_resolves(page):
    assert list(broken(page)) == []


def test_the_readme_leads_to_every_page_of_the_docs():
    assert {f"docs/{page.name}" for page in (ROOT / "docs").glob("*.md")} <= set(links(ROOT / "README.md"))


def test_broken_links_are_found(tmp_path):
    (tmp_path / "other.md").write_text("# The `up` command, again\n# Twice\n# Twice\n```\n# Code\n```\n")
    good = ["other.md#the-up-command-again", "other.md#twice-1", "#own", "https://example.com/absent.md"]
    bad = ["absent.md", "other.md#code", "other.md#twice-2", "#twice"]
    rows = "".join(f"| [text]({link}) |\n" for link in good + bad)
    (tmp_path / "page.md").write_text(f"# Own\n\n| Link |\n|---|\n{rows}\n![picture](absent.png)\n")
    assert list(broken(tmp_path / "page.md")) == [*bad, "absent.png"]

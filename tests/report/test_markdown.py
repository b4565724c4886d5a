from markdown_it import MarkdownIt

from kafkalab.report.markdown import summary_markdown
from kafkalab.verdict.result import Check
from tests.history.building import isolated_leader
from tests.report.runs import judged, result, skipped


def tokens(*results):
    return MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(summary_markdown(results))


def texts(parsed, after):
    inlines = [parsed[place + 1] for place, token in enumerate(parsed) if token.type == after]
    return ["".join(child.content for child in inline.children) for inline in inlines]


def test_a_row_for_each_variant_and_a_reason_for_each_run_that_did_not_pass():
    parsed = tokens(judged(isolated_leader())[1], skipped(), result("error", reason="No end.", lost=None))
    cells = texts(parsed, "td_open")
    assert cells[:4] == ["✓ PASS", "isolated-leader (acks-1)", "1 of 1", "2.0 s / 2.0 s"]
    assert (cells[7], cells[9], cells[25]) == ("40", "– SKIPPED", "?")
    assert texts(parsed, "heading_open") == ["kafkalab: ERROR", "ERROR leader-kill", "SKIPPED rack-loss"]
    assert "Reason: No end." in texts(parsed, "paragraph_open")


def test_markup_stays_text():
    text = "a | b <img src=x> [c](d) **e** `f` ~~g~~ &amp; \\ @h\n\n# i"
    parsed = tokens(result("fail", scenario=text, reason=text, checks=(Check("lost", False, text),)))
    flat = " ".join(text.split())
    assert texts(parsed, "td_open")[1] == flat
    assert texts(parsed, "paragraph_open") == [f"Reason: {flat}", f"Check: {flat}"]
    assert {child.type for token in parsed for child in token.children or ()} == {"text"}


def test_a_flood_of_failures_fits_what_github_shows():
    checks = (Check("lost", False, "x" * 10_000),) * 20
    summary = summary_markdown([result("fail", reason="y" * 10_000, checks=checks)] * 1000)
    assert len(summary.encode()) < 2**20
    assert summary.endswith("970 more did not pass.\n")

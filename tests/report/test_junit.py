import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from junitparser import Error, Failure, JUnitXml, Skipped

from kafkalab.history.events import End, StepDone
from kafkalab.report.junit import junit_xml
from kafkalab.verdict.result import Check, StepResult
from tests.history.building import changed, leader_kill, without
from tests.report.runs import judged, result, skipped


def parsed(*results):
    return JUnitXml.fromstring(junit_xml(results).encode())


def outcomes(xml):
    return {case.name: type(entry) for suite in xml for case in suite for entry in case.result}


def test_each_expectation_and_check_is_a_case():
    run = judged(leader_kill())[1]
    (suite,) = xml = parsed(run)
    assert [case.name for case in suite] == [
        "step 1: healthy",
        "step 3: another broker leads",
        "step 5: all are in sync",
        *(f"check: {check.name}" for check in run.checks),
    ]
    assert (xml.tests, xml.failures, xml.errors, xml.skipped) == (3 + len(run.checks), 0, 0, 0)


def test_a_failed_expectation_carries_what_was_seen_and_its_cause():
    events = changed(
        leader_kill(), StepDone, {"t": 7.1}, ok=False, problem="ISR stayed 2 3", cause="It lags."
    )
    xml = parsed(judged(events)[1])
    assert outcomes(xml) == {"step 5: all are in sync": Failure}
    (entry,) = (entry for suite in xml for case in suite for entry in case.result)
    assert (entry.message, entry.text) == ("ISR stayed 2 3", "ISR stayed 2 3\nIt lags.")
    assert xml.failures == 1


def test_a_run_with_no_verdict_is_an_error_although_every_step_held():
    xml = parsed(judged(without(leader_kill(), End))[1])
    assert outcomes(xml)["run"] is Error
    assert (xml.errors, xml.failures) == (1, 0)


def test_what_failed_in_a_run_with_no_verdict_is_not_a_failure():
    step = StepResult("kill leader", "kill", False, 1, 1, None, ())
    xml = parsed(result("error", reason="too slow", steps=(step,), checks=(Check("lost", None, "unread"),)))
    assert outcomes(xml) == {"step 1: kill leader": Error, "check: lost": Skipped, "run": Error}


@pytest.mark.parametrize(("run", "kind"), [(skipped(), Skipped), (result("fail", reason="why"), Failure)])
def test_a_verdict_shows_with_no_step_or_check_behind_it(run, kind):
    ((case,),) = parsed(run)
    assert [(type(entry), entry.message) for entry in case.result] == [(kind, run.reason)]


def test_repeats_have_different_names():
    xml = parsed(result(), result("fail"), result(variant="a"))
    assert [case.classname for suite in xml for case in suite] == [
        "kafkalab.leader-kill #1",
        "kafkalab.leader-kill #2",
        "kafkalab.leader-kill (a)",
    ]


def failing_with(text):
    step = StepResult(text, "expect", False, 1, 1, None, (), problem=text, why=text)
    check = Check(text, False, text, (text,))
    return result("fail", scenario=text, reason=text, steps=(step,), checks=(check,), notes=(text,))


def test_markup_stays_text_and_forbidden_characters_are_spelt_out():
    ((case, _),) = parsed(failing_with('</failure>]]>&amp;"\x00\x1b[31m\ud800\uffff é'))
    assert case.result[0].message == '</failure>]]>&amp;"\\x00\\x1b[31m\\ud800\\uffff é'


@settings(derandomize=True, deadline=None, database=None)
@given(st.text(st.characters(exclude_categories=())))
def test_any_text_parses(text):
    assert parsed(failing_with(text)).failures == 2

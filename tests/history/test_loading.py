import gc
import json
from array import array
from dataclasses import replace
from typing import get_args

import pytest

from kafkalab.errors import UsageError
from kafkalab.history import events as kinds
from kafkalab.history import service_events as service
from kafkalab.history import wire_events as wire
from kafkalab.history.events import End, Fault, Note, Read, Start, Write
from kafkalab.history.loading import History, read_history
from kafkalab.history.recorder import Recorder
from kafkalab.history.service_events import Input, Inputs, Yield
from kafkalab.spec import changes
from kafkalab.spec.options import ClusterOptions
from kafkalab.verdict.judge import judge
from tests.history.building import history, leader_kill, read, save, start, without, write


@pytest.fixture
def file(tmp_path):
    return save(leader_kill(), tmp_path / "run")


def insert(file, number, line):
    lines = file.read_bytes().splitlines(keepends=True)
    file.write_bytes(b"".join([*lines[: number - 1], line + b"\n", *lines[number - 1 :]]))


def refusal(path):
    with pytest.raises(UsageError) as caught:
        read_history(path)
    return str(caught.value)


def test_every_kind_of_event_comes_back_as_it_was_recorded(tmp_path):
    events = [
        *leader_kill(client=kinds.ClientInfo(("java", "-jar", "앱.jar"), ("orders",), (), "key")),
        Note(3.0, "two\nlines"),
        kinds.Trouble(3.1, "interrupted"),
        kinds.ClientCheck(3.2, "traffic", "ok", "It wrote."),
        kinds.ClientIds(3.3, ["a"], ["a", "b"], None, ["b"], compacted=["c"], expired=["d"], optional=[]),
        service.ClientProgress(3.4, "writes to orders"),
        service.Learnt(3.4, [service.Habit("writes", "orders", instance=2)], []),
        service.Awaited(3.4, 3.0, "recovery", 9, service.Habit("commits", "g", "orders", 1), deposed=2),
        service.Exited(3.4, 1, -9, "killed"),
        service.Orphaned(3.4, 2, 1, (1,), "no database"),
        service.Verified(3.4, "failed", 10, 1, "exit code 1", "kill db", final=True),
        service.Journeys(
            3.4,
            "api",
            ("rows",),
            [
                service.Journey(
                    "7", 1.0, 1.5, "unknown", "HTTP 503", (("orders", 0, 4),), (0,), (2.0,), ((2.5, 3.0),)
                )
            ],
            drained=True,
        ),
        service.Symptoms(
            3.4, {"Fetch": 1.5}, [service.GroupState("g", {"orders": {0: 4}}, None, 0)], [], {"a.log": ["x"]}
        ),
        service.Listed(3.4, "seen", [2**62]),
        service.Removed(3.4, "orders", 0, "compaction", [1], [5]),
        service.Labels(3.4, {5: "five"}),
        service.ReadBack(3.4),
        wire.Ended(3.4, 0, 1, "committed"),
        wire.Asked(3.4, 0, 1, "metadata", 2),
        wire.Deleted(3.4, 0, "scratch"),
        wire.Shared(3.4, 0, "workers", "jobs", 0, 4, 9, "acquired"),
        kinds.Created(3.4, "jobs", [0, 1], 3.6),
        kinds.Late(3.5, 1.2),
        kinds.Severed(3.5, "the connection to Kubernetes was lost"),
        kinds.Reshaped(3.5, changes.migrated(ClusterOptions(mode="zookeeper").spec(), "hybrid")),
        kinds.RequestHit(3.5, "1", "refuse", "Fetch", "billing", 2, error="NOT_LEADER_OR_FOLLOWER"),
        wire.ClientSeen(3.6, 0, "billing", "sarama", None),
        wire.Produced(3.6, 0, 1, "orders", 0, "1", False, False, "failed", [-7], [], "X", turns=[0, 1]),
        wire.Fetched(3.6, 0, "orders", 0, 4, 9, "read_committed"),
        wire.Joined(3.6, 0, "billing", topics=["orders"]),
        wire.Transacting(3.6, 0, "invoicer"),
        wire.LateEnd(3.6, 0, "invoicer", True, None),
        kinds.Transaction(3.6, 1, 3.5, "aborted", 1, [1, 2], "FENCED"),
        kinds.Stable(3.6, 4),
        wire.Committed(3.6, 0, "billing", "orders", 0, 9, False),
        wire.Refused(3.6, 0, "Fetch", "NOT_LEADER_OR_FOLLOWER", 2),
        wire.Undecoded(3.6, None, "Fetch v99", 1),
        wire.Stored(3.7, "orders", 0, [4], [2**63 - 1], [4], open=[], ids=[9], epochs=[4, 1]),
        Inputs(3.7, [Yield(("out",), 1, 1)], [Input("7", 0, 4, 1.5, 1, (2,), (1,))], {0: 5}),
        wire.Bounds(3.7, "orders", 0, 4, 9, compacted=True),
    ]
    assert {type(event) for event in events} == set(get_args(kinds.Event))
    recorder = Recorder(tmp_path / "history.jsonl")
    for event in events:
        recorder.add(event)
    recorder.close()
    assert read_history(tmp_path) == replace(history(events), folder=tmp_path)


def test_a_folder_and_its_file_are_the_same_history(file):
    opened = read_history(file)
    assert opened == read_history(file.parent)
    assert (opened.folder, opened.complete, opened.duration) == (file.parent, True, 11.0)


def test_events_are_put_in_time_order_and_ties_keep_theirs():
    notes = [Note(2.0, "third"), Note(1.0, "first"), Note(1.0, "second")]
    opened = history([start(), *notes, write(4.0, 2), write(3.0, 1), read(5.0, "final", [1])])
    assert [note.text for note in opened.of(Note)] == ["first", "second", "third"]
    assert [event.kind for event in opened.events] == ["start", "note", "note", "note"]
    assert [record.id for record in opened.of(Write)] == [1, 2]
    assert opened.of(Read) == [Read(5.0, "final", 0, range(1), array("q", [1]))]
    assert (opened.of(Fault), opened.duration) == ([], 5.0)


def test_a_file_cut_anywhere_after_its_first_line_opens_as_incomplete(tmp_path):
    file = save([start(), write(1.0, 1), Note(2.0, "한글"), End(3.0)], tmp_path)
    whole = file.read_bytes()
    for length in range(whole.index(b"\n"), len(whole) - 1):
        file.write_bytes(whole[:length])
        assert not read_history(file).complete
    assert len(read_history(file).writes) == 1


def test_a_torn_line_after_the_end_is_incomplete(file):
    file.write_bytes(file.read_bytes() + b'{"t":11.1,"id":')
    assert not read_history(file).complete


def test_no_end_is_incomplete(tmp_path):
    assert not read_history(save(without(leader_kill(), End), tmp_path)).complete


def test_a_file_that_an_editor_saved_is_the_same(file):
    before = read_history(file)
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n\r\n").rstrip())
    assert read_history(file) == before


def test_a_field_that_a_later_version_adds_is_ignored(file):
    before = read_history(file)
    lines = [{**json.loads(line), "colour": "red"} for line in file.read_text().splitlines()]
    lines[0]["spec"]["colour"] = "red"
    file.write_text("".join(json.dumps(line) + "\n" for line in lines))
    assert read_history(file) == before


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"t":1.0,"id":', "it is not JSON"),
        (b"\xff\x00\x00", "it is not JSON"),
        (b"[1, 2]", "it is not an event"),
        (b'{"t":1.0}', "it is not an event"),
        (b'{"t":1.0,"kind":"note"}', "note.text: field required"),
        (b'{"t":NaN,"kind":"end"}', "end.t: input should be a finite number"),
        (b'{"t":1,"kind":"read","source":"final","partition":0,"offsets":[1],"ids":[]}', "differ in number"),
        (b'{"t":1,"kind":"read","source":"final","partition":0,"offsets":[1],"ids":[%d]}' % 2**63, "64 bits"),
    ],
)
def test_a_damaged_line_is_refused_by_number(file, line, cause):
    insert(file, 7, line)
    message = refusal(file)
    assert f"{file}:7 is damaged" in message
    assert cause in message


def test_a_damaged_last_line_that_was_written_whole_is_refused(file):
    file.write_bytes(file.read_bytes() + b'{"t":11.1,"id":\n')
    assert "it is not JSON" in refusal(file)


def test_two_runs_in_one_file_are_refused(file):
    file.write_bytes(file.read_bytes() * 2)
    assert "a second run starts here" in refusal(file)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"<html>\n", "is not a kafkalab history"),
        (b"\x89PNG\r\n\x1a\n", "is not a kafkalab history"),
        (b'{"format": 1, "verdict": "pass"}\n', "is not a kafkalab history"),
        (b'{"t":1.0,"kind":"end"}\n', "is not a kafkalab history"),
        (b'{"t":0.0,"format":1,"star', "it is cut off"),
        (b'{"kind":"start","format":1}\n', ":1 is damaged: start.t: field required"),
        (b'{"kind":"start","format":4}\n', "has format 4, and this kafkalab reads up to format 3"),
    ],
)
def test_a_file_that_does_not_begin_as_a_history_is_refused(file, content, cause):
    file.write_bytes(content)
    assert cause in refusal(file)


def test_a_missing_history_is_named(tmp_path, file):
    assert f"there is no {tmp_path / 'nowhere'}" in refusal(tmp_path / "nowhere")
    assert f"there is no {tmp_path / 'history.jsonl'}" in refusal(tmp_path)
    assert f"cannot read {file / 'inside'}" in refusal(file / "inside")


def test_the_garbage_collector_runs_again_after_a_refusal(file):
    insert(file, 7, b"?")
    refusal(file)
    assert gc.isenabled()


def test_events_without_a_start_are_refused():
    with pytest.raises(UsageError, match="start event"):
        History.from_events(without(leader_kill(), Start))


def test_a_broker_that_was_added_has_a_name():
    opened = history([start()])
    assert [opened.broker_name(broker) for broker in (2, 4)] == ["broker-2", "broker-4"]


def test_an_event_of_an_unknown_kind_leaves_no_verdict(file):
    assert judge(read_history(file)).verdict == "pass"
    insert(file, 3, b'{"t": 99, "kind": "earthquake"}')
    result = judge(read_history(file))
    assert result.verdict == "error"
    assert 'events of the kind "earthquake"' in result.reason

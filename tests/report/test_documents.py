import tracemalloc
from dataclasses import fields, replace

from kafkalab.report.documents import chaos_json
from kafkalab.spec.options import ClusterOptions
from kafkalab.verdict.result import ClientRecords, Loss, RunResult
from tests.history.building import TOPIC, isolated_leader, leader_kill
from tests.report.runs import chaos_document, judged, result, skipped


def test_the_keys_that_scripts_rely_on(tmp_path):
    document = chaos_document([replace(judged(isolated_leader())[1], folder=tmp_path)])
    assert (document["format"], document["verdict"]) == (1, "pass")
    assert "comparison" not in document
    (run,) = document["runs"]
    assert (run["scenario"], run["variant"], run["verdict"]) == ("isolated-leader", "acks-1", "pass")
    assert (run["folder"], run["topic"]) == (str(tmp_path), TOPIC)
    lab = {"name": "test", "bootstrap": "127.0.0.1:9092", "runtime": "local", "mode": "kraft", "brokers": 3}
    assert lab.items() <= run["lab"].items()
    step = {
        "step": "healthy",
        "ok": True,
        "seconds": 0.1,
        "leader": 1,
        "isr": [1, 2, 3],
        "writes": "accepted",
    }
    assert step.items() <= run["steps"][0].items()
    assert run["records"] == {"acknowledged": 100, "refused": 0, "unknown": 0, "lost": 40, "duplicated": 0}
    assert run["failovers"] == [{"at": 2.05, "old": 1, "new": 2, "seconds": 2.0}]
    assert [loss["id"] for loss in run["losses"]] == list(range(21, 61))
    assert run["losses"][0] == {
        "id": 21,
        "partition": 0,
        "offset": 20,
        "broker": 1,
        "at": 2.1,
        "now": "record 61",
    }


def test_no_field_of_a_result_is_left_out():
    (run,) = chaos_document([judged(isolated_leader())[1]])["runs"]
    assert {field.name for field in fields(RunResult)} - run.keys() == {"spec"}
    assert list(run["losses"][0]) == [field.name for field in fields(Loss)]


def test_a_run_names_its_timers_and_what_fast_changed():
    specs = [ClusterOptions(timers=timers).spec() for timers in ("fast", "kafka")]
    fast, stock = chaos_document([result(spec=spec) for spec in specs])["runs"]
    assert fast["timers"] == "fast"
    assert fast["changed_timers"]["broker.session.timeout.ms"] == {"kafka": "9000", "fast": "2000"}
    assert (stock["timers"], stock["changed_timers"]) == ("kafka", {})


def test_several_runs_get_a_comparison_and_a_skipped_one_has_every_key():
    document = chaos_document([judged(leader_kill())[1], skipped()])
    played, left_out = document["runs"]
    assert played.keys() == left_out.keys()
    assert (left_out["folder"], left_out["lab"], left_out["reason"]) == (None, None, "it pins --brokers 4")
    assert [(row["scenario"], row["failover_worst"]) for row in document["comparison"]] == [
        ("leader-kill", 2.0),
        ("rack-loss", None),
    ]


def test_the_text_is_json_whatever_it_holds():
    odd = result(reason='"\\\x00\ud800é', client=ClientRecords(2, ("a",)), notes=("one", "two"))
    (run,) = chaos_document([odd])["runs"]
    assert (run["reason"], run["client"]["lost"], run["notes"]) == (odd.reason, ["a"], ["one", "two"])
    assert run["losses"] == []
    assert chaos_document([]) == {"format": 1, "verdict": "skipped", "runs": []}


def test_the_text_holds_one_loss_at_a_time():
    lossy = result(losses=tuple(Loss(id, 0, id, 1, 2.0, "nothing") for id in range(10_000)))
    tracemalloc.start()
    size = sum(map(len, chaos_json([lossy])))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < size / 5

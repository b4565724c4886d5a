from kafkalab.run.client.stall import last_steps

WORKING = {"Heartbeat": 9.9, "Produce": 3.0, "AddOffsetsToTxn": 3.1, "TxnOffsetCommit": 3.2, "Fetch": 9.8}


def test_the_last_requests_of_its_work_are_told_newest_first():
    assert list(last_steps(WORKING, 10)) == [
        "It last sent Fetch at 9.8 s, TxnOffsetCommit at 3.2 s, AddOffsetsToTxn at 3.1 s and Produce at 3.0 s"
    ]
    assert not list(last_steps({}, 10))


def test_offsets_that_never_follow_their_announcement_are_named():
    assert "stuck in sending its offsets" in list(last_steps(WORKING | {"AddOffsetsToTxn": 4}, 10))[-1]
    assert len(list(last_steps(WORKING | {"AddOffsetsToTxn": 9.9}, 10))) == 1

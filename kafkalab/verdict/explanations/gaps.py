"""Why a check had no evidence, and the one change that would supply it."""

from kafkalab.history.events import ClientInfo
from kafkalab.phrases import counted, listed
from kafkalab.verdict.evidence_text import quoted
from kafkalab.verdict.flow import Doubt

_ACKS = "List the id of each record that Kafka acknowledges in the file named by KAFKALAB_ACKS"
_SEEN = "List the id of each record that you process in the file named by KAFKALAB_SEEN"
_UNIQUE = "Give each record an id of its own, and list it once"
_ID_FROM = "Say where a record keeps its id, with --id-from value, key, header:NAME or json:FIELD"
_TAP = "Let its traffic pass the tap: leave out --no-tap, and run it on the lab's machine"
_AGAIN = "Play the scenario again"
# With no fix of its own, a kind has that of its anomaly.
_FIXES = {"lost": _ACKS, "duplicated": _ID_FROM, "skipped": _SEEN, "repeated": _SEEN, "reordered": _TAP}
_KINDS: dict[str, tuple[str, str | None]] = {
    "no_witness": ("no witness saw what it did with {topic}", None),
    "given_up": (
        "a client gave up on {records} that never reached {topic}, and nothing shows that your program knew",
        None,
    ),
    "bypassed": ("{records} in {topic} did not pass the tap", None),
    "undecoded": ("the tap could not read {names}", None),
    "unread": ("{topic} could not be read back", "Keep the topic until the run has ended"),
    "open": (
        "a transaction with {records} was still open in {topic} at the end",
        "Lower transaction.timeout.ms",
    ),
    "compacted": ("{records} sent with acks=0 to {topic} may have been compacted away", None),
    "no_outcome": (
        "the history does not tell whether {records} of hidden transactions had been committed",
        _AGAIN,
    ),
    "no_epochs": ("the history does not tell which records were fetched before the log was cut back", _AGAIN),
    "killed": (
        "it was killed, and the tap cannot see what it had fetched from {topic} and not yet processed",
        None,
    ),
    "processing": ("the tap cannot see how often a record of {topic} is processed", None),
    "covered": ("one of its consumers passed over records of {topic} that another one fetched", None),
    "shared_client": (
        "the groups {names} read {topic} under one client id",
        "Give each group a client.id of its own",
    ),
    "alike": ("{records} in {topic} may be duplicates, or alike on purpose", None),
    "shared_ids": ("several records have the id {first}, and their counts do not come out", _UNIQUE),
    "equal_outputs": (
        "even before any fault, an input gave {records} in {names} that may be copies of one",
        "Give each of an input's outputs a content of its own, and keep the tap",
    ),
    "unidentified": (
        "{records} may only yield no id, or have been removed before the lab read them",
        _ID_FROM,
    ),
    "nameless": ("--id-from {id_from} finds no id in {records} of yours", _ID_FROM),
    "strangers": (
        "--id-from {id_from} is probably wrong: your file has {first}, and a stored record gives {last}",
        _ID_FROM,
    ),
    "empty": ("your file of acknowledged ids is empty", _ACKS),
    "forgetful": (
        "{names} stopped showing rows with no fault to explain it, as a page or a window of rows would",
        "Have it list every row",
    ),
    "crowded": (
        "{names} gives several ids in one line, where a second copy would not show",
        "Have it give one row a line, or a JSON list",
    ),
    "nothing_due": ("no record was due to your consumer", "Keep writing to its topic through the run"),
}


def explain_doubt(doubt: Doubt, client: ClientInfo, *, by_ids: bool) -> str:
    """Two sentences, of which the first has no beginning."""
    why, fix = _KINDS[doubt.kind]
    words = {
        "records": counted(doubt.count_, "record"),
        "topic": doubt.topic or "its topics",
        "names": listed(doubt.names),
        "first": quoted(doubt.names[0]) if doubt.names else "",
        "last": quoted(doubt.names[-1]) if doubt.names else "",
        "id_from": client.id_from,
    }
    return f"{why.format(**words)}. {fix or (_UNIQUE if by_ids else _FIXES[doubt.anomaly])}."

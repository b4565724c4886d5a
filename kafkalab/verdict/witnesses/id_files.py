"""The two files in which a program lists ids: of the records that it believes written, and of those it processed.

They know a record by its id alone, which the lab takes from each stored record as --id-from says.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from kafkalab.history.format2_events import ClientIds
from kafkalab.history.loading import History
from kafkalab.history.service_events import Labels, Learnt, Listed, Removed
from kafkalab.history.wire_events import Fetched, Produced, Stored
from kafkalab.verdict.flow import (
    ABORTED,
    OLDER,
    OTHERS,
    OWN,
    Claims,
    Column,
    Contents,
    Doubt,
    Flow,
    Place,
    Reader,
    distinct,
    find,
    joined,
    offsets_of,
    places_of,
    repeats,
    spots,
)
from kafkalab.verdict.ledger import nth
from kafkalab.verdict.result import Anomaly
from kafkalab.verdict.witnesses.topics import Topics


def ids_flow(history: History, topics: Topics) -> Flow | None:
    if older := history.of(ClientIds):
        return _of_format_2(older[-1])
    acked, seen = ([each for each in history.of(Listed) if each.file == name] for name in ("acked", "seen"))
    if not (acked or seen or any(part.ids for part in history.of(Stored))):
        return None
    removed = [each for each in history.of(Removed) if (each.topic, each.partition) in topics.bounds]
    ids, spot, state = topics.column("ids"), topics.spot, topics.state
    if removed:
        ids = joined([ids, *(each.ids for each in removed)])
        spot = joined([spot, *(spots(topics.numbers[r.topic, r.partition], r.offsets) for r in removed)])
        state = np.append(state, np.full(len(ids) - len(state), OWN, np.int8))
    nameless = int(((ids == 0) & (state == OWN)).sum())
    contents = Contents(ids, spot, np.where((ids == 0) & (state == OWN), np.int8(OTHERS), state))
    claims = reader = None
    if acked:
        times = np.repeat(np.array([each.t for each in acked], np.float32), [len(each.ids) for each in acked])
        claims = Claims(joined(each.ids for each in acked), t=times)
        # What the lab never read can excuse an id only in a topic that the file speaks of.
        spoken = _topics(topics.places, spot[find(np.sort(claims.id), ids) >= 0])
        missed = [b for b in topics.bounds.values() if b.topic in spoken or not spoken]
        unread = sum(b.missed for b in missed if not b.transactional) + _deleted(history, topics)
        unsure = nameless + sum(b.missed for b in missed if b.transactional)
        contents = replace(contents, unidentified=unsure, unread=unread)
    if seen:
        reader = _reader(history, topics, contents, joined(each.ids for each in seen))
    labels = {id: text for each in history.of(Labels) for id, text in each.texts.items()}
    spread = _spread(contents, topics.places, claims.id if claims else ids[:0])
    contents.state[spread] = OTHERS
    flow = _flow(claims, contents, reader, topics.places, labels, nameless)
    sees, doubts = dict(flow.sees), [*flow.doubts]
    if "lost" in sees and len(spread):
        shared = _topics(topics.places, spot[find(distinct(ids[spread]), ids) >= 0])
        sees["lost"] = (sees["lost"] or frozenset()) - shared
    for topic in sees.get("skipped") or ():
        rows = joined(
            ids[topics.rows(key, b.ready, b.until)] for key, b in topics.bounds.items() if key[0] == topic
        )
        # A tombstone or a heartbeat may have no id. Most records must.
        if (count := int((rows == 0).sum())) > len(rows) / 2:
            doubts.append(Doubt("skipped", "nameless", count))
    return replace(flow, sees=sees, doubts=doubts)


def _deleted(history: History, topics: Topics) -> int:
    """How many acknowledged records went with their topic. One from while it was made again may be in the new one."""
    sent = [
        each for each in history.of(Produced) if each.offsets and each.t <= topics.deleted.get(each.topic, -1)
    ]
    unclear = joined(each.digests for each in sent if each.t > topics.anew[each.topic])
    kept = int(np.isin(unclear, topics.column("digests")).sum()) if len(unclear) else 0
    return sum(len(each.offsets) for each in sent) - kept


def _spread(contents: Contents, places: Sequence[Place], listed: Column) -> Column:
    """Where an id is in more topics than it is listed, its first row in each further one.

    That is no duplicate. But one listing cannot tell which topic was to have it, and so vouches for neither.
    """
    names = [*dict.fromkeys(place.topic for place in places)]
    topic = np.array([names.index(place.topic) for place in places], np.int32)
    own = np.flatnonzero(contents.state == OWN) if len(names) > 1 else listed[:0]
    own = own[find(distinct(repeats(np.sort(contents.id[own]))), contents.id[own]) >= 0]
    if not len(own):
        return own
    where = find(distinct(contents.id[own]), contents.id[own]).astype(np.int64) * len(names)
    firsts = own[nth(where + topic[places_of(contents.spot[own])]) == 0]
    ids, ordered = contents.id[firsts], np.sort(listed)
    times = np.searchsorted(ordered, ids, "right") - np.searchsorted(ordered, ids)
    return np.asarray(firsts[nth(ids) >= times.clip(min=1)])


def _reader(history: History, topics: Topics, contents: Contents, listed: Column) -> Reader:
    """It had to begin before the first fault, or at an earlier record that it surely processed.

    Of several topics it need not read all. What a pipeline writes may carry the ids of what it reads.
    """
    ids, state = contents.id[: len(topics.spot)], topics.state
    processed = (find(np.sort(listed), ids) >= 0) & (ids != 0)
    fetched = {each.topic for each in history.of(Fetched)} or {place.topic for place in topics.places}
    read = fetched & _topics(topics.places, topics.spot[processed]) or fetched
    offered, due = np.zeros(len(contents.id), bool), np.zeros(len(contents.id), bool)
    for key in (key for key in topics.bounds if key[0] in read):
        offered[topics.rows(key)] = True
    ordered = np.sort(ids[offered[: len(ids)] & (state < ABORTED)])
    surely = processed & (find(repeats(ordered), ids) < 0) & (state < OLDER)
    ready = min((each.t for each in history.of(Learnt)), default=-1)
    early = sum(len(each.ids) for each in history.of(Listed) if each.file == "seen" and each.t < ready)
    for key, bounds in topics.bounds.items():
        rows = topics.rows(key)
        sure = offsets_of(topics.spot[rows][surely[rows]][:1])
        early *= not (sure < bounds.ready).any()
        due[topics.rows(key, min([bounds.ready, *sure.tolist()]), bounds.until)] = True
    # One that the cleanup removed before the consumer came to it was not skipped.
    offered[len(ids) :] = np.isin(
        places_of(contents.spot[len(ids) :]), [topics.numbers[k] for k in topics.bounds if k[0] in read]
    )
    chosen = np.flatnonzero(offered & (contents.id != 0)).astype(np.int32)
    return Reader("your consumer", chosen, due[chosen], listed=listed, early=early)


def _flow(
    claims: Claims | None,
    contents: Contents,
    reader: Reader | None,
    places: Sequence[Place],
    labels: Mapping[int, str],
    nameless: int,
) -> Flow:
    """Ids that match no record at all are taken from the wrong place, and show nothing."""
    own, doubts = contents.state == OWN, []
    stored = np.sort(contents.id[own])
    sees: dict[Anomaly, frozenset[str] | None] = {}

    def strangers(anomaly: Anomaly, listed: Column, there: Column) -> Doubt:
        examples = (
            next((labels[id] for id in ids[:1000].tolist() if id in labels), "") for ids in (listed, there)
        )
        return Doubt(anomaly, "strangers", len(listed), tuple(examples))

    if len(stored):
        sees["duplicated"] = _topics(places, contents.spot[own]) or None
    elif nameless:
        doubts.append(Doubt("lost" if claims else "duplicated", "nameless", nameless))
    if claims and not len(claims.id):
        doubts.append(Doubt("lost", "empty"))
    elif claims and len(stored) and (find(stored, claims.id) < 0).all():
        doubts.append(strangers("lost", claims.id, contents.id[own]))
        sees, claims = {}, None
    elif claims and (len(stored) or not nameless):
        listed = np.sort(claims.id)
        sees["lost"] = _topics(places, contents.spot[own & (find(listed, contents.id) >= 0)]) or None
        again = repeats(listed)
        if len(again) and (find(repeats(stored), again) < 0).all():
            # Nothing shows that ids are reused, and the file may only repeat its lines.
            doubts.append(Doubt("lost", "shared_ids", len(again), (labels.get(int(again[0]), ""),)))
            once = np.sort(np.unique(claims.id, return_index=True)[1])
            claims = Claims(claims.id[once], t=claims.t[once])
    else:
        claims = None
    if reader and reader.listed is not None:
        known = find(np.sort(contents.id[reader.rows]), reader.listed) >= 0
        if nameless and not known.any():
            doubts.append(Doubt("skipped", "nameless", nameless))
        elif not reader.due.any():
            doubts.append(Doubt("skipped", "nothing_due"))
        elif len(known) and not known.any():
            doubts.append(strangers("skipped", reader.listed, contents.id[reader.rows]))
        else:
            read = _topics(places, contents.spot[reader.rows]) or None
            sees |= {"skipped": read, "repeated": read, "aborted_read": read}
    readers = [reader] if reader and "skipped" in sees else []
    return Flow(
        "ids", sees, claims or Claims(joined([])), contents, places, readers, labels=labels, doubts=doubts
    )


def _topics(places: Sequence[Place], spot: Column) -> frozenset[str]:
    return frozenset(places[number].topic for number in distinct(places_of(spot)).tolist() if number >= 0)


def _of_format_2(event: ClientIds) -> Flow | None:
    """It has the ids as text, and no places."""
    if event.acked is None and event.seen is None and not (event.stored or event.nameless):
        return None
    numbers: dict[str, int] = {}

    def numbered(*lists: Sequence[str]) -> Column:
        return joined([[numbers.setdefault(id, len(numbers) + 1) for ids in lists for id in ids]])

    own, offered = (
        numbered(event.stored, event.compacted, event.expired),
        numbered(event.due, event.optional or ()),
    )
    state = np.repeat(np.array([OWN, OTHERS], np.int8), [len(own), len(offered)])
    contents = Contents(joined([own, offered]), np.full(len(state), -1), state, event.nameless + event.missed)
    claims = None if event.acked is None else Claims(numbered(event.acked), t=event.t)
    rows = np.arange(len(own), len(state))
    reader = Reader(
        "your consumer", rows, rows < len(own) + len(event.due), listed=numbered(event.seen or ())
    )
    labels = {number: id for id, number in numbers.items()}
    return _flow(claims, contents, None if event.seen is None else reader, (), labels, event.nameless)

"""From a system file to a `Description`, or to all of its mistakes at once."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

from kafkalab import yaml_input
from kafkalab.errors import InputError, Problem, UsageError, suggest
from kafkalab.forms.values import Schema, meanings, mistake, nearest, wrong_kind
from kafkalab.scenario.places import in_file_order
from kafkalab.scenario.validation import MAX_PROBLEMS
from kafkalab.spec.targets import MAX_INSTANCES
from kafkalab.system import keys
from kafkalab.system.description import Description
from kafkalab.system.keys import Entries, command_problem
from kafkalab.system.parts import DOCKER_ONLY, WORD, Process, Send, Sink, Way
from kafkalab.yaml_input import Items, Scalar, Table, Value, quote

MOST_BODY = 1_000_000
_WORDS = ("bootstrap", "topic", "python", "scratch", *(word.strip("{}") for word in DOCKER_ONLY))


def json_schema() -> Schema:
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "kafkalab system",
        **keys.FILE.schema,
    }


def described(file: Path | None, scale: Mapping[str, str] | None = None, **flags: Any) -> Description:
    """What the flags say, over what the file does. A flag that was not given is None or empty."""
    given = {name: value for name, value in flags.items() if value not in (None, ())}
    if file is None:
        if scale:
            raise UsageError("--scale is for the processes of a system file", "use --instances")
        return Description(**given)
    if "processes" in given:
        raise UsageError(
            "--system says what to run, and so does a command after -- or --instances",
            f"put them under processes in {file}, or use --scale",
        )
    system = read_system(file)
    other_witnesses = given.keys() & {"input", "outputs", "feed", "acked", "seen", "id_from"}
    if system.send and other_witnesses:
        flag = min(other_witnesses).replace("_", "-").replace("outputs", "output")
        raise UsageError(f"--{flag} has no use beside the send in {file}", "leave it out")
    return replace(system, processes=_scaled(system, scale or {}), **given)


def _scaled(system: Description, scale: Mapping[str, str]) -> tuple[Process, ...]:
    known = {each.name: each for each in system.processes}
    for name, count in scale.items():
        if name not in known:
            raise UsageError(
                f"--scale names {quote(name)}, and {system.file} has no such process", suggest(name, known)
            )
        if known[name].compose:
            raise UsageError(f"{name} is a Compose service", "scale it with docker compose")
        if known[name].deployment:
            raise UsageError(f"{name} is a Deployment", "scale it with kubectl")
        if not (count.isdecimal() and 1 <= int(count[:9]) <= MAX_INSTANCES):
            raise UsageError(
                f"--scale cannot run {quote(count)} copies of {name}", f"give 1 to {MAX_INSTANCES}"
            )
        known[name] = replace(known[name], instances=int(count))
    return tuple(known.values())


def read_system(file: Path) -> Description:
    tree = yaml_input.load(file)
    if not isinstance(tree, Table):
        raise wrong_kind(tree, "a system", "write processes, send and stored: see docs/systems.md")
    for key, kind in (("services", "compose file"), ("steps", "scenario")):
        if key in tree.entries and "processes" not in tree.entries:
            raise mistake(tree, f"this is a {kind}, not a system file", "see docs/systems.md")
    problems: list[Problem] = []
    system = _Reader(file, problems).read(tree)
    if problems:
        raise InputError(in_file_order(problems)[:MAX_PROBLEMS])
    return system


class _Reader:
    """The forms have checked each value by itself. This finds what is wrong between them."""

    def __init__(self, file: Path, problems: list[Problem]) -> None:
        self._file, self._folder, self._problems = file, file.absolute().parent, problems
        self._processes: dict[str, Process] = {}
        # Those whose port cannot be judged, for a mistake of their own.
        self._unread: set[str] = set()

    def read(self, tree: Table) -> Description:
        top = keys.FILE.read(tree, self._problems)
        found = meanings(top)
        written: Mapping[str, Entries] = found.pop("processes", {})
        self._processes = {name: self._process(name, entries) for name, entries in written.items()}
        for name, entries in written.items():
            self._check_process(self._processes[name], entries)
        if "processes" in top:
            self._check_order(top["processes"].value)
        if "send" in found:
            found["send"] = self._send(found["send"])
        sinks: tuple[Entries, ...] = found.pop("stored", ())
        if "verify" in found:
            self._check_texts({"verify": top["verify"]}, ("accepted", "unknown"))
        self._check_ends(tree, top)
        stored = tuple(self._sinks(sinks, found.get("send")))
        return Description(tuple(self._processes.values()), stored=stored, file=self._file, **found)

    def _process(self, name: str, entries: Entries) -> Process:
        found = meanings(entries)
        if len(found) < len(entries) or not {"run", "compose", "deployment"} & found.keys():
            self._unread.add(name)
        if "ready" in found:
            found["ready"] = Way(**_way(found["ready"]))
        return Process(name, **found)

    def _check_process(self, process: Process, entries: Entries) -> None:
        self._check_texts(entries, ("port",), process)
        self._check_texts(meanings(entries).get("ready", {}), ("port",), process)
        kind, file = (
            ("Compose service", "the compose file") if process.compose else ("Deployment", "its manifest")
        )
        for key in entries.keys() & {"instances", "env"} if process.resident else ():
            self._note(entries[key].place, f"{key} is not for a {kind}", f"set it in {file}")
        for name in process.needs:
            if name not in self._processes:
                self._note(
                    entries["needs"].value,
                    f"there is no process {quote(name)}",
                    suggest(name, self._processes),
                )

    def _check_order(self, written: Value) -> None:
        places = written.keys if isinstance(written, Table) else {}
        for name in self._processes:
            if other := next(
                (each for each in self._processes.values() if name in each.instance_names()), None
            ):
                self._note(
                    places[name], f"{quote(name)} is also an instance of {other.name}", "give another name"
                )
        try:
            TopologicalSorter({name: each.needs for name, each in self._processes.items()}).prepare()
        except CycleError as error:
            circle = error.args[1][::-1]
            self._note(
                places[circle[0]], f"none of these can start first: {' needs '.join(circle)}", "drop one need"
            )

    def _check_ends(self, tree: Table, top: Entries) -> None:
        if "send" in top and not {"stored", "verify"} & top.keys():
            self._note(
                top["send"].place, "nothing says where the inputs should end up", "add stored or verify"
            )
        for key in top.keys() & {"stored", "verify", "drain"} if "send" not in top else ():
            self._note(top[key].place, f"{key} needs inputs to look for", "add send")
        if not {"processes", "send", "stored", "verify"} & top.keys():
            self._note(tree, "this file describes no system", "add processes, send and stored")

    def _send(self, entries: Entries) -> Send:
        found = _way(entries)
        self._check_texts(entries, ("id",))
        given = [key for key in ("body", "body_file") if key in found]
        if len(given) > 1:
            self._note(entries["body_file"].place, "body and body_file are both given", "keep one")
        if "body" in found:
            found["body"] = found["body"].encode()
        if name := found.pop("body_file", None):
            found["body"] = self._body(entries["body_file"].value, name)
        send = Send(**found)
        # A record has its id as its key too. A command or a URL may have it in place of the body.
        if given and b"{id}" not in send.body and not send.topic and "{id}" not in " ".join(send.texts()):
            fix = """put {id} where each input's id goes, as in '{"order": "{id}"}'"""
            self._note(entries[given[0]].value, "this has no {id}, so no input could be traced", fix)
        if send.url and "content-type" not in map(str.lower, send.headers):
            return replace(send, headers={"Content-Type": _content_type(send.body), **send.headers})
        return send

    def _body(self, value: Value, name: str) -> bytes:
        try:
            with (self._folder / name).open("rb") as file:
                body = file.read(MOST_BODY + 1)
        except OSError as error:
            self._note(
                value, f"cannot read {quote(name)}: {error.strerror}", "paths start at this file's folder"
            )
            return b"{id}"
        if len(body) > MOST_BODY:
            self._note(value, f"{quote(name)} is larger than the limit of 1 MB", "send a smaller input")
        elif "{id}".encode("utf-16-le")[:-1] in body:
            self._note(value, f"{quote(name)} is saved as UTF-16, and is sent as it is", "save it as UTF-8")
        else:
            return body.removeprefix(b"\xef\xbb\xbf")
        return b"{id}"

    def _sinks(self, written: tuple[Entries, ...], send: Send | None) -> Iterator[Sink]:
        names = set()
        for number, entries in enumerate(written, 1):
            found = _way(entries)
            self._check_texts(entries, ())
            usual = "the sink" if len(written) == 1 else f"sink {number}"
            sink = Sink(**{"name": found.get("topic", usual), **found})
            if sink.name in names:
                place = next(entries[key].value for key in ("name", *entries) if key in entries)
                self._note(place, f"two sinks are called {quote(sink.name)}", "give each a name of its own")
            if send and sink.topic and sink.topic == send.topic:
                message = (
                    f"{sink.topic} is also where the inputs are sent, so each would pass for its own result"
                )
                self._note(entries["topic"].value, message, "name the topic that your system writes")
            names.add(sink.name)
            yield sink

    def _check_texts(self, entries: Entries, also: tuple[str, ...], own: Process | None = None) -> None:
        """The programs that commands name, and the words in braces. `also` has those that only this place knows."""
        for key, entry in entries.items():
            if key in ("run", "setup", "verify") and entry.meaning:
                path = own.env.get("PATH") if own else None
                if complaint := command_problem(entry.meaning[0], self._folder, path):
                    self._note(entry.value, *complaint)
            for scalar in _scalars(entry.value) if key in keys.WITH_WORDS else ():
                for word in WORD.findall(scalar.text):
                    if complaint := self._word_problem(word, also, own):
                        self._note(scalar, *complaint)

    def _word_problem(self, word: str, also: tuple[str, ...], own: Process | None) -> tuple[str, str] | None:
        name = own.name if own and word == "port" else word.removesuffix(".port")
        if name != word or name == "port":
            if not (process := self._processes.get(name)):
                ports = [f"{{{each}.port}}" for each in self._processes] or ["a number"]
                near = nearest(f"{{{word}}}", ports)
                return f"{{{word}}} is the port of no process", f"write {near or ' or '.join(ports[:3])}"
            if not (process.has_port or process.resident or name in self._unread):
                return f"{name} is never told its port", f"put {{port}} in the run or the env of {name}"
        elif word in ("id", "accepted", "unknown") and word not in also:
            return f"{{{word}}} is only for {'send' if word == 'id' else 'verify'}", "leave it out"
        elif word != word.lower() and word.lower() in (*_WORDS, *also):
            return f"{{{word}}} would not be filled in", f"write {{{word.lower()}}}"
        return None

    def _note(self, at: Value | yaml_input.Place, message: str, fix: str) -> None:
        self._problems += mistake(at, message, fix).problems


def _way(entries: Entries) -> dict[str, Any]:
    return {"url" if key in ("get", "post") else key: meaning for key, meaning in meanings(entries).items()}


def _scalars(value: Value) -> Iterator[Scalar]:
    if isinstance(value, Scalar):
        yield value
        return
    for child in value.items if isinstance(value, Items) else value.entries.values():
        yield from _scalars(child)


def _content_type(body: bytes) -> str:
    with suppress(ValueError, RecursionError):
        json.loads(body.replace(b"{id}", b"1"))
        return "application/json"
    return "application/octet-stream"

"""Hands the named files to the reader for their kind. Whatever is of no other kind is left to Compose's."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from kafkalab import yaml_input
from kafkalab.audit.findings import Finding, note
from kafkalab.audit.nodes import Line, Node
from kafkalab.audit.reading import Reading
from kafkalab.audit.sources import kustomize, templates
from kafkalab.audit.sources.compose.cluster import read_cluster
from kafkalab.audit.sources.gathering import Inputs, gather, other_clusters
from kafkalab.audit.sources.properties import read_properties
from kafkalab.audit.sources.recognition import JUDGED, Kind, kind_of, refusal, without_comments
from kafkalab.audit.sources.strimzi.cluster import read_strimzi
from kafkalab.compose_reader.documents import shown
from kafkalab.errors import InputError, UsageError
from kafkalab.phrases import listed

Kinds = Mapping[Path, Kind | None]


def read_files(
    files: Sequence[Path],
    *,
    profiles: Sequence[str] = (),
    env_files: Sequence[Path] = (),
    cluster: str | None = None,
) -> Reading[Node]:
    """A folder stands for its compose file or its kustomization, or else for all that is in it."""
    inputs = gather(files)
    kinds = {path: kind_of(path, text) for path, text in inputs.texts.items()}
    chosen = _choose(inputs, kinds)
    texts = {path: text for path, text in inputs.texts.items() if kinds[path] is chosen}
    _refuse_templates(chosen, texts, inputs)
    reading: Reading[Node]
    try:
        if chosen is Kind.COMPOSE:
            with yaml_input.piped(inputs.piped):
                reading = read_cluster(files, profiles=profiles, env_files=env_files, cluster=cluster)
            unread = [path for folder in inputs.projects for path in other_clusters(folder, reading.files)]
        else:
            _refuse_gaps(inputs)
            if profiles or env_files or (cluster and chosen is Kind.PROPERTIES):
                flag = "--profile" if profiles else "--env-file" if env_files else "--cluster"
                raise UsageError(f"{flag} does not apply to {chosen.removeprefix('is ')}", "leave it out")
            if chosen is Kind.STRIMZI:
                reading = read_strimzi(texts, cluster)
                read = set(reading.files)
            else:
                # Their reader tells of those that describe no node.
                texts = {
                    path: text for path, text in inputs.texts.items() if path in texts or _is_properties(path)
                }
                reading, read = read_properties(texts), set(texts)
            unread = [*(path for path in inputs.texts if path not in read), *inputs.unread]
    except InputError as error:
        for path, text in texts.items():
            if shown(path) == error.problems[0].file and templates.explains(text, error.problems[0].line):
                raise templates.refusal(shown(path), text) from None
        raise
    return replace(reading, notes=tuple(_notes(unread, inputs.rendered)))


def _is_properties(path: Path) -> bool:
    return path.suffix.lower() == ".properties"


def _choose(inputs: Inputs, kinds: Kinds) -> Kind:
    """What was named, or lies at the top of a named folder, outranks what lies deeper."""
    top = {kind: path for path, kind in reversed(list(kinds.items())) if path not in inputs.nested}
    if inputs.projects:
        top.setdefault(Kind.COMPOSE, inputs.projects[0])
    anywhere: dict[Kind | None, Path] = {
        kind: path for path, kind in reversed(list(kinds.items())) if kind is not Kind.COMPOSE
    }
    for found in (top, anywhere):
        judged = [kind for kind in JUDGED if kind in found]
        if len(judged) > 1:
            one, other = (f"{shown(found[kind])} {kind}" for kind in judged[:2])
            raise UsageError(f"{one}, and {other}", "audit one kind of file at a time")
        if judged:
            return judged[0]
    if deeper := next((path for path, kind in kinds.items() if kind is Kind.COMPOSE), None):
        advice = f"name it: kafkalab audit {shlex.quote(shown(deeper))}"
        raise UsageError(f"there is a compose file only in an inner folder, {shown(deeper.parent)}", advice)
    for chart in (path for path in kinds if path.name == templates.CHART):
        raise templates.chart_refusal(chart.parent, "strimzi" in inputs.texts[chart])
    for kind in Kind:
        if path := anywhere.get(kind):
            raise refusal(kind, path, inputs.texts[path])
    for path in filter(_is_properties, kinds):
        raise UsageError(
            f"{shown(path)} describes no broker or controller",
            "a node's file sets process.roles, node.id, broker.id or log.dirs",
            f"for a managed service's settings, {templates.LIVE}",
        )
    if inputs.rendered:
        raise UsageError(f"`{kustomize.command(inputs.rendered[0])}` printed nothing", "check its resources")
    if inputs.piped:
        raise UsageError(
            "what was piped in is no compose file, Strimzi manifest or server.properties file",
            "check the command that writes it",
        )
    return Kind.COMPOSE


def _refuse_templates(kind: Kind, texts: Mapping[Path, str], inputs: Inputs) -> None:
    """YAML that is no template may hold the same marks, so there they count only where they are read."""
    charts = [path.parent for path in inputs.texts if path.name == templates.CHART]
    for path, text in texts.items():
        for chart in (each for each in charts if path.is_relative_to(each / "templates")):
            raise templates.chart_refusal(chart, kind is Kind.STRIMZI)
        marked = kind is Kind.PROPERTIES and templates.has_mark(
            re.sub("(?m)^!.*", "", without_comments(text))
        )
        # Compose fills in its own variables, so a name alone does not make its file a template.
        named = templates.is_named_so(path) and (kind is not Kind.COMPOSE or templates.has_mark(text))
        if marked or named:
            raise templates.refusal(shown(path), text)


def _refuse_gaps(inputs: Inputs) -> None:
    for folder in inputs.barren:
        raise UsageError(f"{folder} holds no file to audit", "manifests end in .yaml, .yml or .json")
    for path in inputs.missing:
        raise UsageError(f"cannot read {shown(path)}: there is no such file", "check the path")
    for path, text in inputs.texts.items():
        if not text.strip():
            raise UsageError(f"{shown(path)} is empty", "copy it again, or leave it out")


def _notes(unread: Sequence[Path], rendered: Sequence[Path]) -> Iterator[Finding]:
    for folder in rendered:
        message = (
            f"Read as `{kustomize.command(folder)}` prints it. Lines are those of that output, "
            "and a file that the kustomization does not list was not read."
        )
        yield note("rendered", Line(shown(folder), 0), message, "make each change in the files that it lists")
    if unread:
        message = f"No part of this audit: {listed(map(shown, unread), most=20)}."
        advice = "if one of them describes this cluster, name it"
        yield note("passed-over", Line(shown(unread[0]), 0), message, advice)

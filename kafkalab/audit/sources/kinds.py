"""Which source the named files are. Whatever is no other is left to Compose's reader."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from kafkalab import yaml_input
from kafkalab.audit.nodes import Node
from kafkalab.audit.reading import Reading
from kafkalab.audit.sources.compose.cluster import read_cluster
from kafkalab.audit.sources.properties import describes_a_node, read_properties
from kafkalab.audit.sources.strimzi.cluster import read_strimzi
from kafkalab.audit.sources.strimzi.resources import Resource
from kafkalab.compose_reader.documents import entries, items, quoting_nothing, shown
from kafkalab.compose_reader.project import NAMES
from kafkalab.errors import InputError, UsageError

_COMPOSE, _STRIMZI, _PROPERTIES = "a compose file", "a Strimzi manifest", "a server.properties file"
_TERRAFORM, _HELM, _TEMPLATE = "Terraform", "Helm values", "a Helm template"
_CLOUDFORMATION, _KUBERNETES = "CloudFormation", "Kubernetes"
_LIVE = "audit the running cluster instead: kafkalab audit --bootstrap-server HOST:PORT"
_YAML = (".yaml", ".yml", ".json")
_TERRAFORM_NAMES = (".tf", ".tfvars", ".hcl", ".tf.json", ".tfvars.json", ".tfstate")
_HELM_KEYS = (
    " *replicaCount|kraft|extraConfig|overrideConfiguration|configurationOverrides"
    "|defaultReplicationFactor|provisioning|externalAccess|fullnameOverride|cp-kafka"
)
# What the files leave to a chart's version, a module or a provider's defaults is what decides the verdict.
_NOT_JUDGED = {
    _TERRAFORM: ("is Terraform, which leaves too much to variables and the provider's defaults", _LIVE),
    _CLOUDFORMATION: ("is CloudFormation, which leaves too much to the provider's defaults", _LIVE),
    _KUBERNETES: (
        "is a Kubernetes manifest with none of Strimzi's resources",
        "render a kustomization of them with `kubectl kustomize` first",
        f"or {_LIVE}",
    ),
    _HELM: ("holds Helm values, whose meaning depends on the chart and its version", _LIVE),
    _TEMPLATE: (
        "is a Helm template",
        "save the output of `helm template` to a file, and audit that",
        f"or {_LIVE}",
    ),
}


def read_files(
    files: Sequence[Path],
    *,
    profiles: Sequence[str] = (),
    env_files: Sequence[Path] = (),
    cluster: str | None = None,
) -> Reading[Node]:
    """A folder stands for its compose file, or else for the files in it."""
    within = [_within(path) for path in files]
    paths = [Path(os.path.abspath(each)) for found in within for each in found]
    # A pipe can be read only once, so it is not looked into.
    texts = {path: _text(path) for path in paths if os.path.isfile(path)}
    kinds = {kind: path for path, text in reversed(texts.items()) if (kind := _kind(path, text))}
    readable = [kind for kind in (_COMPOSE, _STRIMZI, _PROPERTIES) if kind in kinds]
    if len(readable) > 1:
        one, other = (f"{shown(kinds[kind])} is {kind}" for kind in readable[:2])
        raise UsageError(f"{one}, and {other}", "audit one kind of file at a time")
    if readable in ([], [_COMPOSE]):
        if not readable:
            _refuse_others(kinds, texts)
        return read_cluster(files, profiles=profiles, env_files=env_files, cluster=cluster)
    for folder, found in zip(files, within, strict=True):
        if not found:
            raise UsageError(
                f"{folder} holds no file to audit", "folders inside it are not read: name each of those"
            )
    for path in paths:
        if path not in texts:
            raise UsageError(f"cannot read {shown(path)}: it is not a regular file", "check the path")
    if profiles or env_files or (cluster and readable == [_PROPERTIES]):
        flag = "--profile" if profiles else "--env-file" if env_files else "--cluster"
        raise UsageError(f"{flag} does not apply to {readable[0]}", "leave it out")
    for path, text in texts.items():
        if not text.strip():
            raise UsageError(f"{shown(path)} is empty", "copy it again, or leave it out")
    if readable == [_PROPERTIES]:
        return read_properties(texts)
    return _read_manifests(texts, cluster)


def _text(path: Path) -> str:
    try:
        return yaml_input.read_text(Path(shown(path)))
    except UsageError as error:
        if path.stat().st_size <= yaml_input.MAX_BYTES:
            raise
        advice = "if it holds Kubernetes manifests, put only Strimzi's in a folder, split into smaller files"
        raise UsageError(error.message, *error.advice, advice) from None


def _within(path: Path) -> list[Path]:
    if not os.path.isdir(path) or any(os.path.isfile(path / name) for name in NAMES):
        return [path]
    suffixes = (*_YAML, ".properties", ".tf")
    return sorted(each for each in path.glob("*") if each.suffix.lower() in suffixes and os.path.isfile(each))


def _kind(path: Path, text: str) -> str | None:
    suffix = path.suffix.lower()
    if re.search(r"""(?m)^["']?(services|include)["']?\s*:""", text):
        return _COMPOSE
    if re.search(r"""apiVersion["']?\s*:\s*["']?kafka\.strimzi\.io/""", text):
        return _STRIMZI
    if suffix in _YAML and re.search(r'"services"\s*:', text):
        return _COMPOSE
    if path.name.lower().endswith(_TERRAFORM_NAMES) or re.search(r'(?m)^(resource|module|provider) +"', text):
        return _TERRAFORM
    if "AWS::MSK::" in text:
        return _CLOUDFORMATION
    if suffix not in _YAML:
        return _PROPERTIES if describes_a_node(text) else None
    if re.search(r"\{\{-? *(\.Values|\.Release|include )", text):
        return _TEMPLATE
    named = re.search(r"(^|[-_.])values([-_.]|$)|^chart$", path.stem.lower())
    if named or re.search(rf"(?m)^({_HELM_KEYS}):|^kind: HelmRelease", text):
        return _HELM
    return _KUBERNETES if re.search(r'(?m)^(apiVersion|\s*"apiVersion"):', text) else None


def _refuse_others(kinds: Mapping[str, Path], texts: Mapping[Path, str]) -> None:
    for kind, path in kinds.items():
        what, *advice = _NOT_JUDGED[kind]
        raise UsageError(f"{shown(path)} {what}", *advice)
    for path in texts:
        if path.suffix.lower() == ".properties":
            raise UsageError(
                f"{shown(path)} describes no broker or controller",
                "a node's file sets process.roles, node.id, broker.id or log.dirs",
                f"for a managed service's settings, {_LIVE}",
            )


def _read_manifests(texts: Mapping[Path, str], cluster: str | None) -> Reading[Node]:
    for path in texts:
        if path.stem.lower() == "kustomization" and not _only_lists(path, texts):
            advice = "save the output of `kubectl kustomize` to a file, and audit that"
            raise UsageError(f"{shown(path)} changes the manifests, or adds others", advice)
    manifests = {path: text for path, text in texts.items() if _kind(path, text) == _STRIMZI}
    try:
        return read_strimzi(manifests, cluster)
    except InputError as error:
        for path, text in manifests.items():
            if shown(path) == error.problems[0].file and re.search(r"\{\{.*\.(Values|Release)", text):
                _refuse_others({_TEMPLATE: path}, {})
        raise


def _only_lists(kustomization: Path, texts: Mapping[Path, str]) -> bool:
    """Whether it does no more than to put files that are being read into a namespace."""
    with quoting_nothing():
        keys = entries(yaml_input.parse(texts[kustomization], shown(kustomization)), "a kustomization")
    listed = (Resource(each).text() for each in items(keys.get("resources")))
    return keys.keys() <= {"apiVersion", "kind", "metadata", "namespace", "resources"} and all(
        Path(os.path.abspath(kustomization.parent / name)) in texts for name in listed
    )

"""What kind of file a text is, and why the audit does not judge some kinds."""

import re
import shlex
from enum import StrEnum
from pathlib import Path

from kafkalab.audit.sources import templates
from kafkalab.audit.sources.gathering import YAML
from kafkalab.audit.sources.properties import describes_a_node
from kafkalab.compose_reader.documents import shown
from kafkalab.errors import UsageError

_TERRAFORM_NAMES = (".tf", ".tfvars", ".hcl", ".tf.json", ".tfvars.json", ".tfstate")
_HELM_KEYS = (
    " *replicaCount|kraft|extraConfig|overrideConfiguration|configurationOverrides"
    "|defaultReplicationFactor|provisioning|externalAccess|fullnameOverride|cp-kafka"
)
_API_VERSION = r"""apiVersion["']?\s*:\s*["']?"""


class Kind(StrEnum):
    """Each value goes on from a file's name. After the three that are judged, the more telling come first."""

    COMPOSE = "is a compose file"
    STRIMZI = "is a Strimzi manifest"
    PROPERTIES = "is a server.properties file"
    CONFLUENT = "is for Confluent for Kubernetes, whose operator's own settings are not in the file"
    HELM_VALUES = "holds Helm values, whose meaning depends on the chart and its version"
    TERRAFORM = "is Terraform, which leaves too much to variables and the provider's defaults"
    CLOUDFORMATION = "is CloudFormation, which leaves too much to the provider's defaults"
    TEMPLATE = "is a template"
    KUBERNETES = "is a Kubernetes manifest with none of Strimzi's resources"


JUDGED = (Kind.COMPOSE, Kind.STRIMZI, Kind.PROPERTIES)


def without_comments(text: str) -> str:
    return re.sub(r"(?m)^[ \t]*#.*", "", text)


def kind_of(path: Path, text: str) -> Kind | None:
    """By its content where that tells, since a pipe has no name."""
    text, suffix = without_comments(text), path.suffix.lower()
    if re.search(r"""(?m)^["']?(services|include)["']?\s*:""", text):
        return Kind.COMPOSE
    if re.search(rf"{_API_VERSION}kafka\.strimzi\.io/", text):
        return Kind.STRIMZI
    if re.search(rf"{_API_VERSION}platform\.confluent\.io/", text):
        return Kind.CONFLUENT
    if (suffix in YAML or text.lstrip().startswith("{")) and re.search(r'"services"\s*:', text):
        return Kind.COMPOSE
    if path.name.lower().endswith(_TERRAFORM_NAMES) or re.search(r'(?m)^(resource|module|provider) +"', text):
        return Kind.TERRAFORM
    if "AWS::MSK::" in text:
        return Kind.CLOUDFORMATION
    # A chart's values and a ConfigMap may both hold a whole server.properties.
    if suffix != ".properties" and (kind := _of_kubernetes(path, text)):
        return kind
    if suffix not in YAML and describes_a_node(text):
        return Kind.PROPERTIES
    return Kind.TEMPLATE if templates.is_named_so(path) or templates.is_helms(text) else None


def _of_kubernetes(path: Path, text: str) -> Kind | None:
    named = path.suffix.lower() in YAML and re.search(r"(^|[-_.])values([-_.]|$)", path.stem.lower())
    if named or re.search(r"(?m)^kind: HelmRelease", text):
        return Kind.HELM_VALUES
    if re.search(r'(?m)^(apiVersion|[ \t{]*"apiVersion"):', text):
        return Kind.TEMPLATE if templates.is_helms(text) else Kind.KUBERNETES
    return Kind.HELM_VALUES if re.search(rf"(?m)^({_HELM_KEYS}):", text) else None


def refusal(kind: Kind, path: Path, text: str) -> UsageError:
    """For a kind that is not judged."""
    if kind is Kind.TEMPLATE:
        return templates.refusal(shown(path), text)
    if kind is Kind.HELM_VALUES:
        strimzi = bool(re.search("strimzi|nodepool", without_comments(text), re.IGNORECASE))
        return templates.helm_refusal(
            f"{shown(path)} {kind}", f"CHART -f {shlex.quote(shown(path))}", strimzi
        )
    return UsageError(f"{shown(path)} {kind}", templates.LIVE)

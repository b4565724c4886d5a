"""Kafka's feature levels, such as `metadata.version`. Raising them is what finalizes an upgrade."""

from collections.abc import Mapping
from typing import NamedTuple

from kafka.protocol.admin import UpdateFeaturesRequest
from kafka.protocol.metadata import ApiVersionsRequest

from kafkalab.cluster.admin import Admin
from kafkalab.cluster.wire import check

METADATA = "metadata.version"


class Levels(NamedTuple):
    """By feature: the highest level that one broker's code supports, and the one that it knows to be in force."""

    supported: dict[str, int]
    finalized: dict[str, int]


def levels(admin: Admin, broker: int) -> Levels:
    answer = admin.ask(
        ApiVersionsRequest, broker, client_software_name="kafkalab", client_software_version="1"
    )
    check(answer)
    return Levels(
        {feature.name: feature.max_version for feature in answer.supported_features or ()},
        {feature.name: feature.max_version_level for feature in answer.finalized_features or ()},
    )


def raise_to(admin: Admin, wanted: Mapping[str, int], *, validate_only: bool = False) -> None:
    updates = [
        UpdateFeaturesRequest.FeatureUpdateKey(feature=name, max_version_level=level, upgrade_type=1)
        for name, level in wanted.items()
    ]
    answer = admin.ask(
        UpdateFeaturesRequest, timeout_ms=15_000, feature_updates=updates, validate_only=validate_only
    )
    # Kafka 3.9 gives each feature's error by itself.
    for part in [answer, *(answer.results or ())]:
        check(part)

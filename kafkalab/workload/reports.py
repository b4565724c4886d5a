"""librdkafka's delivery reports, on their way to the tracker."""

from collections.abc import Callable

from confluent_kafka import KafkaError, Message

from kafkalab.workload.tracker import Tracker

# Every attempt gets the same answer to these. Any other error may follow an attempt that was written.
_NEVER_WRITTEN = {KafkaError.MSG_SIZE_TOO_LARGE, KafkaError.INVALID_RECORD}


class Reports:
    """A report is only kept while librdkafka polls, and settled afterwards.

    After a fatal error, confluent-kafka calls back with its exception already set. Python then raises at some
    later call, such as the one that has just taken the tracker's lock, which would never be released.
    """

    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self._come: list[tuple[int, KafkaError | None, Message]] = []

    def of(self, record: int) -> Callable[[KafkaError | None, Message], None]:
        return lambda error, message: self._come.append((record, error, message))

    def settle(self) -> dict[int, KafkaError]:
        """Returns the errors, by record, among those that have come since the last call."""
        come, self._come = self._come, []
        for record, error, message in come:
            if error:
                certain = error.code() in _NEVER_WRITTEN
                self._tracker.settle(
                    record, "refused" if certain else "unknown", error=error.name().lstrip("_")
                )
            else:
                offset = message.offset()
                self._tracker.settle(
                    record, "acknowledged", offset if offset is not None and offset >= 0 else None
                )
        return {record: error for record, error, _ in come if error}

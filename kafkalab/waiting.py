"""The one way to wait for something."""

from collections.abc import Callable

from tenacity import RetryError, Retrying, retry_if_result, stop_after_delay, wait_exponential

from kafkalab.errors import WaitTimeout


def wait_until(what: str, obstacle: Callable[[], str | None], timeout: float, interval: float = 0.05) -> None:
    """Poll until `obstacle` returns None. Until then it returns what it sees, for the timeout's message."""
    polling = Retrying(
        retry=retry_if_result(lambda seen: seen is not None),
        stop=stop_after_delay(timeout),
        wait=wait_exponential(multiplier=interval / 4, max=interval),  # much comes true almost at once
    )
    try:
        polling(obstacle)
    except RetryError as error:
        last = error.last_attempt.result()
        raise WaitTimeout(f"waited {timeout:.0f} s for {what}", f"last seen: {last}") from None

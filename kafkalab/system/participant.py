"""Whoever must be ready before the lab breaks or mends something."""


class Participant:
    """This one stands for nobody, so the steps need not ask whether there is a service."""

    def check(self) -> None:
        """Called while time passes. It raises if the run cannot go on."""

    def before_fault(self) -> None: ...

    def before_mending(self, *, prolong: bool = True) -> None: ...

    def changed(self, fault: str | None) -> None:
        """A step has made this fault, or mended one."""

    def finish(self) -> None:
        """All is healed."""

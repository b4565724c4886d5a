"""What an audit concludes, whether of files or of a live cluster."""

from dataclasses import dataclass

from kafkalab.audit.findings import Finding


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """`survives` and `survives_rack` are None when unknown. `broken` is whether something fails already."""

    required: int
    requires_rack: bool
    survives: int | None
    survives_rack: bool | None
    broken: bool
    findings: tuple[Finding, ...]

    @property
    def passed(self) -> bool:
        enough = self.survives is not None and self.survives >= self.required
        return enough and not self.broken and (bool(self.survives_rack) or not self.requires_rack)

"""Writing the reports into a run's folder, and the index of several runs."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from kafkalab.errors import LabError, UsageError
from kafkalab.history.loading import History
from kafkalab.report.documents import chaos_json
from kafkalab.report.junit import junit_xml
from kafkalab.report.pages import PAGE, index_page, run_page
from kafkalab.verdict.result import RunResult


def write_reports(history: History, result: RunResult) -> None:
    """Write `result.json`, `junit.xml` and `report.html` beside the history."""
    if history.folder is None:
        raise UsageError(
            "this history is in no folder, so its reports have no place", "save it, and read it back"
        )
    _write(history.folder / "result.json", chaos_json([result]))
    _write(history.folder / "junit.xml", [junit_xml([result])])
    _write(history.folder / PAGE, [run_page(history, result)])


def write_index(results: Sequence[RunResult], path: Path) -> None:
    """One page for several runs. Its links are relative, so it can be moved together with their folders."""
    _write(path, [index_page(results, path.parent)])


def _write(path: Path, pieces: Iterable[str]) -> None:
    """Whole or not at all: half a report must not replace a whole one."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("w", encoding="utf-8", newline="\n") as file:
            file.writelines(pieces)
        partial.replace(path)
    except OSError as error:
        raise LabError(
            f"cannot write {path}: {error.strerror}", "free some space, or use a folder that you can write to"
        ) from None
    finally:
        with suppress(OSError):
            partial.unlink(missing_ok=True)

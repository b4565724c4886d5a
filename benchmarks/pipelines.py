"""Count how often each example pipeline gets its verdict: `python -m benchmarks.pipelines [FORM...] [--repeats N]`.

One run under exactly-once decides both guarantees: at-least-once fails exactly when an output is missing.
"""

import argparse
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.clients.programs import run
from kafkalab import Lab

EXAMPLES = Path(__file__).resolve().parent.parent / "examples" / "pipeline"
# form: whether outputs go missing, and whether some are doubled (None: either)
FORMS = {
    "commit-first": (True, None),
    "at-least-once": (False, True),
    "transactional": (False, False),
    "at_least_once": (False, True),
    "exactly_once_v2": (False, False),
}


def command(form: str, input: str, output: str, folder: Path) -> list[str]:
    """The forms with underscores are those of the Streams application, which is built in `folder`."""
    if "_" not in form:
        return [
            sys.executable,
            str(EXAMPLES / "invoicer.py"),
            "--mode",
            form,
            "--input",
            input,
            "--output",
            output,
        ]
    if not (home := folder / "streams").exists():
        shutil.copytree(EXAMPLES / "streams", home)
        run("mvn", "-B", "-q", "dependency:copy-dependencies", "-DoutputDirectory=lib", cwd=home)
        run("javac", "-cp", "lib/*", "Invoicer.java", cwd=home)
    small = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", f"-Djava.io.tmpdir={folder}"]
    return ["java", *small, "-cp", f"{home}:{home}/lib/*", "Invoicer", form, input, output]


def count(lab: Lab, form: str, repeats: int, folder: Path) -> bool:
    (missing, doubled), right, seconds = FORMS[form], 0, []
    for number in range(repeats):
        input, output = f"orders-{form}-{number}", f"invoices-{form}-{number}"
        program, began = command(form, input, output, folder), time.monotonic()
        result = lab.run(
            "pipeline-safety",
            out=folder,
            command=program,
            input=input,
            outputs=[output],
            guarantee="exactly-once",
        )
        seconds.append(time.monotonic() - began)
        traced, verdict = result.pipeline, "fail" if missing or doubled else "pass"
        found = traced and bool(traced.missing) == missing and doubled in (None, bool(traced.duplicated))
        failed = {check.name for check in result.checks if check.ok is False}
        if found and result.verdict == verdict and (missing or failed <= {"duplicates"}):
            right += 1
        else:
            print(f"  {result.verdict} {result.folder}: {result.reason}", flush=True)
        for name in (input, output):
            lab.topic(name).delete()
    print(
        f"{form}: right in {right} of {repeats}; a run takes {statistics.median(seconds):.0f} s", flush=True
    )
    return right == repeats


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("forms", nargs="*", metavar="FORM", help=f"of {', '.join(FORMS)}; all if none")
    parser.add_argument("--repeats", type=int, default=10)
    options, folder = parser.parse_args(), Path(tempfile.mkdtemp(prefix="kafkalab-pipelines-"))
    with Lab.start(controllers=1) as lab:
        results = [count(lab, form, options.repeats, folder) for form in options.forms or FORMS]
    print(f"the runs are in {folder}")
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()

"""Kustomizations, which kubectl renders. What one makes of its files cannot be told from the files."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

from kafkalab.compose_reader.documents import shown
from kafkalab.errors import UsageError

NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")
_TIMEOUT_S = 120  # a base may have to be fetched


def command(folder: Path) -> str:
    return f"kubectl kustomize {shlex.quote(shown(folder))}"


def render(folder: Path) -> bytes:
    pipe = f"{command(folder)} | kafkalab audit -"
    if not (kubectl := shutil.which("kubectl")):
        raise UsageError(
            f"{shown(folder)} is a kustomization, and kubectl is not installed to render it",
            f"install kubectl, or run this where it is installed: {pipe}",
            f"or: kustomize build {shlex.quote(shown(folder))} | kafkalab audit -",
        )
    try:
        done = subprocess.run(
            [kubectl, "kustomize", os.path.abspath(folder)],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_TIMEOUT_S,
        )
    except subprocess.TimeoutExpired:
        raise UsageError(
            f"`{command(folder)}` did not end in {_TIMEOUT_S} s", f"run it yourself: {pipe}"
        ) from None
    except OSError as error:
        raise UsageError(f"cannot run {kubectl}: {error.strerror}", "install kubectl again") from None
    if done.returncode:
        raise UsageError(
            f"`{command(folder)}` failed with exit code {done.returncode}",
            "run it to see why: its message may quote a secret, so it is not shown here",
            f"if it needs flags, such as --enable-helm, add them to: {pipe}",
        )
    return done.stdout

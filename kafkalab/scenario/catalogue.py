"""The scenarios that come with kafkalab. Browsing them loads none of the format's models."""

import re
from pathlib import Path

from kafkalab import paths
from kafkalab.errors import UsageError, suggest

SUFFIXES = (".yaml", ".yml")


def bundled_scenarios() -> dict[str, Path]:
    """Each bundled scenario's file, sorted by name."""
    return dict(sorted((path.stem, path) for path in paths.bundled("scenarios").glob("*.yaml")))


def find(name_or_path: str) -> Path:
    """A bare name means the bundled scenario when there is one; anything else is a path."""
    bundled = bundled_scenarios()
    if name_or_path in bundled:
        return bundled[name_or_path]
    path = Path(name_or_path)
    try:
        if path.exists() and not path.is_dir():
            return path
        if path.is_dir() and name_or_path:
            raise UsageError(f"{path} is a folder", f"name the files in it, like {path / '*.yaml'}")
        beside = [str(file) for suffix in SUFFIXES for file in path.parent.glob(f"*{suffix}")]
    except (OSError, ValueError) as error:
        raise UsageError(f"cannot read {name_or_path!r}: {getattr(error, 'strerror', error)}") from None
    if path.suffix not in SUFFIXES and path.name == name_or_path:
        raise UsageError(
            f'unknown scenario "{name_or_path}"', suggest(name_or_path, [*bundled, *sorted(beside)])
        )
    fix = (
        f'for the bundled one, write "{path.stem}"'
        if path.stem in bundled
        else suggest(str(path), sorted(beside))
    )
    raise UsageError(f"there is no file {path}", fix if beside or path.stem in bundled else "check the path")


def about(path: Path) -> str:
    """A bundled file's `about`, on one line. It is the first key, so the rest is never parsed."""
    match = re.search(r"^about:.*(\n([ \t].*)?$)*", path.read_text(encoding="utf-8"), re.MULTILINE)
    if not match:
        return ""
    # Text with no quoting, escapes or comments means what it says, and loading a parser is a tenth of `list`.
    if simple := re.fullmatch(r"about:\s+([>|]-?\n|(?=[A-Za-z]))([^#]*)", match[0]):
        return " ".join(simple[2].split())
    from kafkalab import yaml_input

    return " ".join(str(yaml_input.plain(yaml_input.parse(match[0], str(path)))["about"] or "").split())

"""Where kafkalab keeps things, and how it writes them."""

import os
import uuid
from pathlib import Path


def state_dir() -> Path:
    return _folder("KAFKALAB_STATE_DIR", "user_state_dir")


def cache_dir() -> Path:
    return _folder("KAFKALAB_CACHE_DIR", "user_cache_dir")


def bundled(name: str) -> Path:
    """`scenarios` or `compose`: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).resolve().parent
    packed = package / "bundled" / name
    return packed if packed.is_dir() else package.parent / name


def write_whole(path: Path, text: str, *, private: bool = False) -> None:
    """Replace a file so that a reader, or a crash, never meets half of it. Only its owner can read a `private` one."""
    aside = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        aside.touch(0o600 if private else 0o666)
        aside.write_text(text, encoding="utf-8")
        aside.replace(path)
    finally:
        aside.unlink(missing_ok=True)


def _folder(variable: str, default: str) -> Path:
    import platformdirs

    chosen = os.environ.get(variable) or getattr(platformdirs, default)("kafkalab")
    return Path(chosen).expanduser().absolute()

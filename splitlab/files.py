"""Finding the files that splitlab ships, and reading and writing the user's."""

import re
import tomllib
from pathlib import Path
from typing import Any

from splitlab.errors import InputError

MAX_TOML_BYTES = 5_000_000
SOURCES = (".toml", ".rs", ".py", ".ipynb")  # a slip of the hand must not replace one of these


def shipped(folder: str) -> Path:
    """`data` or `notebooks`: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parent
    return package / folder if (package / folder).is_dir() else package.parent / folder


def shipped_tomls(folder: str) -> dict[str, Path]:
    return {path.stem: path for path in sorted((shipped("data") / folder).glob("*.toml"))}


def read_text(path: Path, *, max_bytes: int) -> str:
    try:
        if path.stat().st_size > max_bytes:
            raise InputError(f"{path}: larger than the limit of {max_bytes:,} bytes")
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text") from None
    if conflict := re.search(r"^<{7} ", text, re.MULTILINE):
        line = text.count("\n", 0, conflict.start()) + 1
        raise InputError(f"{path}: line {line}: an unresolved merge conflict")
    return text


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path, max_bytes=MAX_TOML_BYTES))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}") from None
    except RecursionError:
        raise InputError(f"{path}: nested too deeply") from None


def write_text(path: Path, text: str) -> None:
    """Replace a file in one step, so that a failed write leaves the old one whole."""
    target = path.resolve()
    draft = target.with_name(f".{target.name}.draft")
    try:
        try:
            draft.write_text(text, encoding="utf-8")
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot write: {error.strerror}") from None


def writable(name: str | Path) -> Path:
    path = Path(name)
    if path.suffix.lower() in SOURCES and path.exists():
        raise InputError(f"{path}: that would overwrite a source file; choose another name")
    return path

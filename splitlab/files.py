"""Finding the files that splitlab ships, and reading and writing the user's."""

import os
import re
import shutil
import stat
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

from splitlab.errors import InputError

MAX_TOML_BYTES = 5_000_000
SIGNATURE_BYTES = 200_000


class Output(NamedTuple):
    """A kind of file that splitlab writes, and a pattern for how every release has begun one."""

    name: str
    signature: str


PAGE = Output("a page", r'<!doctype html>.*?Content-Security-Policy.*?<body class="splitlab">')
BASELINE = Output("a baseline", r'\s*\{(?=.*?"format")(?=.*?"contract")(?=.*?"scenarios")')


def as_path(given: object) -> Path:
    """A path that the system can at least look for, whether or not anything is there."""
    if not isinstance(given, str | os.PathLike) or given == "":
        raise InputError(f"expected a file's path, not {given!r:.60}")
    path = Path(given)
    try:
        path.stat()
    except (FileNotFoundError, NotADirectoryError):
        pass
    except (OSError, ValueError) as error:
        why = error.strerror if isinstance(error, OSError) else error
        raise InputError(f"{str(path)!r:.80}: {why}") from None
    return path


def shipped(name: str) -> Path:
    """Such as `data` or `notebooks`: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parent
    return package / name if (package / name).exists() else package.parent / name


def shipped_tomls(folder: str) -> dict[str, Path]:
    return {path.stem: path for path in sorted((shipped("data") / folder).glob("*.toml"))}


def read_text(path: Path, *, max_bytes: int) -> str:
    try:
        if path.is_char_device() or path.stat().st_size > max_bytes:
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
    text = read_text(path, max_bytes=MAX_TOML_BYTES)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}") from None
    except ValueError:
        raise InputError(f"{path}: holds a number with thousands of digits") from None
    except RecursionError:
        raise InputError(f"{path}: nested too deeply") from None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a draft to fill, which then takes the path's place. A failure leaves no half file."""
    target = path.resolve()
    draft = target.parent / f".splitlab-{uuid4().hex}"
    try:
        try:
            yield draft
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot write: {error.strerror}") from None


def write_text(path: Path, text: str) -> None:
    """For a path that is known to be ours. One that the user named goes to `write_output`."""
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")


def output_path(given: object, kind: Output) -> Path:
    """The path, if it is free, or holds only an empty file or an earlier output of that kind."""
    path = as_path(given)
    if not path.exists():
        if not path.parent.is_dir():
            raise InputError(f"{path}: there is no folder {path.parent}")
        return path
    if not path.is_file():
        raise InputError(f"{path}: is a folder or a device; name a file")
    if not path.stat().st_mode & stat.S_IWUSR:  # a rename would replace it all the same
        raise InputError(f"{path}: is read-only, so it was left alone")
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            start = file.read(SIGNATURE_BYTES)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if start and not re.match(kind.signature, start, re.DOTALL):
        raise InputError(
            f"{path}: is not {kind.name} from splitlab, so it was left alone; choose another name"
        )
    return path


def write_output(given: object, kind: Output, text: str) -> Path:
    path = output_path(given, kind)
    write_text(path, text)
    return path


def make_folder(given: object) -> Path:
    folder = as_path(given)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: cannot make the folder: {error.strerror}") from None
    return folder

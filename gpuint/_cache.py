"""The disk cache of compiled code. Whatever goes wrong with it costs time, and nothing else."""

import contextlib
import hashlib
import os
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

_DIGEST_BYTES = 32


def folder() -> Path | None:
    """Return the cache's folder, or None if there is none that only this user can write."""
    try:
        base = os.environ.get("XDG_CACHE_HOME")
        path = Path(
            os.environ.get("GPUINT_CACHE_DIR") or Path(base or Path.home() / ".cache", "gpuint")
        )
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = path.stat()
    except (OSError, RuntimeError):
        return None
    if status.st_uid != os.geteuid() or status.st_mode & 0o022:
        path = path / f"user-{os.geteuid()}"  # others could plant code in the folder itself
        try:
            path.mkdir(mode=0o700, exist_ok=True)
            status = path.lstat()
        except OSError:
            return None
    return path if status.st_uid == os.geteuid() and not status.st_mode & 0o022 else None


def _obstacle(home: Path) -> OSError | None:
    try:  # permissions do not tell of a full disk, or of what root cannot write
        with tempfile.TemporaryFile(dir=home, buffering=0) as file:
            file.write(b"\0")
    except OSError as error:
        return error
    return None


def writable_folder() -> Path | None:
    """Return the cache's folder, if there is one that can be written now."""
    home = folder()
    return None if home is None or _obstacle(home) else home


def describe() -> str:
    """Return the folder, or why code will be compiled again in every process."""
    home = folder()
    if home is None:
        return "no private, writable folder: set GPUINT_CACHE_DIR"
    if error := _obstacle(home):
        return f"{home} cannot be written ({error.strerror}): set GPUINT_CACHE_DIR"
    return str(home)


def fetch(key: Iterable[bytes], make: Callable[[], bytes]) -> bytes:
    """Return what is stored under `key`, or make it and store it."""
    home = folder()
    if home is None:
        return make()
    name = hashlib.sha256(b"\0".join(key)).hexdigest()
    with contextlib.suppress(OSError):
        entry = (home / name).read_bytes()
        if entry == _seal(name, entry[_DIGEST_BYTES:]):
            return entry[_DIGEST_BYTES:]
    code = make()
    with contextlib.suppress(OSError):
        _write_whole(home / name, _seal(name, code))
    return code


def _seal(name: str, code: bytes) -> bytes:
    return hashlib.sha256(name.encode() + code).digest() + code


def _write_whole(path: Path, content: bytes) -> None:
    descriptor, draft = tempfile.mkstemp(dir=path.parent, suffix=".part")
    try:
        with open(descriptor, "wb") as file:
            file.write(content)
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)

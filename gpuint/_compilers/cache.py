"""The disk cache of compiled code. Whatever goes wrong with it costs time, and nothing else."""

import contextlib
import hashlib
import os
import re
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path

_DIGEST_BYTES = 32
_MOST_BYTES = 1 << 30
_LARGEST_ENTRY = 1 << 26  # a larger file is not read to see whose it is
_DRAFT_SECONDS = 86400  # an older draft is a killed process's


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
    if (code := _read(home / name)) is not None:
        with contextlib.suppress(OSError):
            os.utime(home / name)
        return code
    code = make()
    with contextlib.suppress(OSError):
        if name.startswith("0"):  # one new entry in 16 pays for listing the folder
            _prune(home)
        _write_whole(home / name, _seal(name, code))
    return code


def _read(path: Path) -> bytes | None:
    """Return an entry's code, or None if the file is missing, damaged or no entry."""
    try:
        entry = path.read_bytes()
    except OSError:
        return None
    code = entry[_DIGEST_BYTES:]
    return code if entry == _seal(path.name, code) else None


def _prune(home: Path) -> None:
    """Remove the entries that were used longest ago, down to the bound, and abandoned drafts.

    The folder may hold a user's own files too, so an entry goes only if its seal shows it is one.
    """
    entries = []
    for path in home.iterdir():
        with contextlib.suppress(OSError):  # other processes prune too
            status = path.lstat()
            if re.fullmatch("[0-9a-f]{64}", path.name) and status.st_size <= _LARGEST_ENTRY:
                entries.append((status.st_mtime_ns, status.st_size, path))
            elif path.match("gpuint-*.part") and time.time() - status.st_mtime > _DRAFT_SECONDS:
                path.unlink()
    total = 0
    for _, size, path in sorted(entries, reverse=True):
        total += size
        if total > _MOST_BYTES and _read(path) is not None:
            path.unlink(missing_ok=True)


def _seal(name: str, code: bytes) -> bytes:
    return hashlib.sha256(name.encode() + code).digest() + code


def _write_whole(path: Path, content: bytes) -> None:
    descriptor, draft = tempfile.mkstemp(".part", "gpuint-", path.parent)
    try:
        with open(descriptor, "wb") as file:
            file.write(content)
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)

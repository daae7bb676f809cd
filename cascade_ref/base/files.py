"""Writing a file whole or not at all, and leaving nothing else behind."""

import contextlib
import os
import re
import secrets
import shutil
import signal
import stat
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import TypeAlias

PathLike: TypeAlias = str | os.PathLike[str]

# By default these end the process at once, and no `finally` runs.
ENDING = [
    getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGQUIT") if hasattr(signal, name)
]
DESCRIPTOR = re.compile(r"/(?:dev|proc/\d+(?:/task/\d+)?)/fd/(\d+)")
MAX_LINKS = 40  # as Linux allows
OWNER_ONLY, ORDINARY = 0o600, 0o666  # the umask narrows the second

_unfinished: dict[Path, int] = {}  # each with its process, since a fork copies this


def require_writable(path: PathLike) -> None:
    if _is_stream(path):
        return
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: the folder {target.parent} does not exist")
    if target.is_dir():
        raise IsADirectoryError(f"cannot write {path}: it is a folder")
    for place in (target.parent, target):
        if place.exists() and not os.access(place, os.W_OK):
            raise PermissionError(f"cannot write {path}: {place} is read-only")
    if target.exists():
        with _naming_locks(path):
            target.open("r+b").close()


@contextlib.contextmanager
def _naming_locks(path: PathLike) -> Iterator[None]:
    """Windows lets no one write or replace a file that Excel has open."""
    try:
        yield
    except PermissionError as error:
        cause = f"{error.strerror}. It may be open in another program"
        raise PermissionError(f"cannot write {path}: {cause}") from None


@contextlib.contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path with the same suffix, whose content goes to `path` on success.

    A file is replaced, and keeps its mode and owner. A device or a pipe is written through.
    """
    require_writable(path)
    if _is_stream(path):
        with _temporary(Path(tempfile.gettempdir()), Path(path).suffix, OWNER_ONLY) as temporary:
            yield temporary
            _send(temporary, path)
        return
    target = Path(path).resolve()
    old = target.stat() if target.exists() else None
    with _temporary(target.parent, target.suffix, OWNER_ONLY if old else ORDINARY) as temporary:
        yield temporary
        if old:
            _inherit(temporary, old)
        with _naming_locks(path):
            temporary.replace(target)


def _is_stream(path: PathLike) -> bool:
    place = Path(path)
    is_special = place.exists() and not (place.is_file() or place.is_dir())
    return is_special or _descriptor(path) is not None


def _descriptor(path: PathLike) -> int | None:
    """The open file that a path such as /dev/stdout stands for. Opening it anew would erase it."""
    place = Path(path).absolute()
    for _ in range(MAX_LINKS):
        place = place.parent.resolve() / place.name
        if match := DESCRIPTOR.fullmatch(str(place)):
            return int(match[1])
        if not place.is_symlink():
            break
        place = place.parent / place.readlink()
    return None


def _send(temporary: Path, path: PathLike) -> None:
    descriptor = _descriptor(path)
    target = path if descriptor is None else os.dup(descriptor)
    with temporary.open("rb") as source, open(target, "wb") as stream:  # noqa: PTH123
        shutil.copyfileobj(source, stream)


def _inherit(temporary: Path, old: os.stat_result) -> None:
    if hasattr(os, "chown"):
        for owner in ((-1, old.st_gid), (old.st_uid, -1)):
            with contextlib.suppress(OSError):  # only root may give a file away
                os.chown(temporary, *owner)
    temporary.chmod(stat.S_IMODE(old.st_mode))


@contextlib.contextmanager
def _temporary(folder: Path, suffix: str, mode: int) -> Iterator[Path]:
    with removed_after(folder / f".{secrets.token_hex(6)}{suffix}") as path:
        path.touch(mode, exist_ok=False)
        yield path


@contextlib.contextmanager
def removed_after(path: Path) -> Iterator[Path]:
    """The file is gone once the block ends, even if a signal ends the process."""
    # Only the main thread may set handlers, and those that a program has set are its own affair.
    is_main = threading.current_thread() is threading.main_thread()
    caught = [number for number in ENDING if is_main and signal.getsignal(number) == signal.SIG_DFL]
    _unfinished[path] = os.getpid()
    try:
        for number in caught:
            signal.signal(number, _clean_up_and_end)
        yield path
    finally:
        path.unlink(missing_ok=True)
        del _unfinished[path]
        for number in caught:
            signal.signal(number, signal.SIG_DFL)


def _clean_up_and_end(number: int, frame: object) -> None:
    for path, process in list(_unfinished.items()):
        if process == os.getpid():
            path.unlink(missing_ok=True)
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)

"""What every reader and writer shares: messages that name the file, and outputs that appear whole."""

import os
import shlex
import sys
import time
import zipfile
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import IO, Any, BinaryIO

from pairclust.errors import InputError

AnyPath = str | os.PathLike[str]

Source = Callable[[], Any]  # opens a file's bytes as one of Arrow's files

MOST_UNPACKED = 2**32  # bytes
_PICKLE_LOADERS = dict.fromkeys((".pkl", ".pickle", ".p"), "pandas.read_pickle")
_PICKLE_LOADERS |= dict.fromkeys((".pt", ".pth"), "torch.load") | {".joblib": "joblib.load"}
ARCHIVE_SUFFIXES = (".npz", ".safetensors")
_CODECS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma", ".zst": "zstd", ".zip": None}
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
TABLE_SUFFIXES = (".parquet", ".csv", ".tsv", *JSON_SUFFIXES)


class FileError(InputError):
    """An InputError whose message already names its file."""


@contextmanager
def about(path: AnyPath) -> Iterator[None]:
    """Put the file's name before any complaint raised in the block, unless an inner block has named another."""
    try:
        yield
    except FileError:
        raise
    except InputError as error:
        raise FileError(f"{path}: {error}") from None
    except OSError as error:
        raise FileError(f"{error.filename or path}: {error.strerror or error}.") from None


def suffix_of(path: Path, known: Collection[str]) -> str:
    """The suffix in lower case, which must be one of `known`."""
    suffix = path.suffix.lower()
    if suffix in known:
        return suffix
    raise InputError(f"the name's ending says which format this is, and must be one of {', '.join(known)}.")


def check_input(path: Path, known: Collection[str]) -> str:
    """The suffix of a file that can be read."""
    if not path.is_file():
        raise InputError("this is a folder. Name a file." if path.is_dir() else "there is no such file.")
    if loader := _PICKLE_LOADERS.get(format_of(path)):
        modules = ", ".join(sorted({"pairclust as p", loader.partition(".")[0]}))
        loaded = f"{loader}(sys.argv[1]{", 'cpu'" if loader == 'torch.load' else ''})"
        raise InputError(
            "pickles are refused, because loading one can run code. If you trust it, convert it: python -c "
            f"\"import sys, {modules}; p.write_faces('faces.npz', {loaded})\" {shlex.quote(str(path))}"
        )
    if not path.stat().st_size:
        raise InputError("the file is empty. Export or copy it again.")
    if format_of(path) not in known:
        return suffix_of(path, known)
    if format_of(path) != path.suffix.lower() and format_of(path) not in (".csv", ".tsv", ".txt", *JSON_SUFFIXES):
        raise InputError("only text can be read while it is compressed. Unpack the file first.")
    return format_of(path)


def format_of(path: Path) -> str:
    """The suffix in lower case, before any that says how the file is compressed."""
    return (Path(path.stem) if path.suffix.lower() in _CODECS else path).suffix.lower()


def source_of(path: Path) -> Source:
    """A compressed file is unpacked into memory, since its beginning is read several times."""
    import pyarrow as pa

    if path.suffix.lower() not in _CODECS:
        return partial(pa.OSFile, os.fsencode(path))
    try:
        with _unpacking(path) as packed, pa.BufferOutputStream() as unpacked:
            while unpacked.tell() <= MOST_UNPACKED and (block := packed.read(2**24)):
                unpacked.write(block)
            size, data = unpacked.tell(), unpacked.getvalue()
    except Exception as error:  # each codec has its own classes
        raise InputError(f"the file cannot be unpacked ({str(error)[:100]}). Copy it again, or unpack it.") from None
    if size > MOST_UNPACKED:
        raise InputError(f"unpacked, it is beyond the limit of {MOST_UNPACKED // 2**30} GiB. Unpack it first.")
    return partial(pa.BufferReader, data)


def _unpacking(path: Path) -> IO[bytes]:
    if codec := _CODECS[path.suffix.lower()]:
        return import_module(f"compression.{codec}").open(path)
    with zipfile.ZipFile(path) as archive:
        if len(names := [name for name in archive.namelist() if not name.startswith("__MACOSX/")]) != 1:
            raise InputError(f"it holds {len(names):,} files, not one")
        return archive.open(names[0])


def read_text(path: Path) -> str:
    return decode(source_of(path)().read() if path.suffix.lower() in _CODECS else path.read_bytes())


def decode(text: bytes, first_line: int = 1) -> str:
    try:
        return text.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + first_line
        raise InputError(f"line {line} is not UTF-8 text. Save the file as UTF-8.") from None


def check_output(path: Path, inputs: Iterable[Path | None], suffixes: Collection[str] | None = None) -> None:
    """Refuse, before the work starts, an output that could not be written or that would replace one of `inputs`."""
    with about(path):
        if path.exists():
            if not path.is_file():
                raise InputError("this is not a regular file. Name a file to write.")
            if any(source and source.exists() and path.samefile(source) for source in inputs):
                raise InputError("the output would overwrite an input. Give it another name.")
        if suffixes:
            suffix_of(path, suffixes)
        folder = path.resolve().parent
        if not folder.is_dir():
            raise InputError(f"the folder {folder} does not exist. Create it first.")
        if not os.access(folder, os.W_OK | os.X_OK):
            raise InputError(f"the folder {folder} is not writable. Choose another.")


@contextmanager
def whole_file(path: AnyPath) -> Iterator[BinaryIO]:
    """A file to write, which takes the place of `path` only once the block has finished."""
    target = Path(path).resolve()
    draft = target.with_name(f".{os.urandom(6).hex()}.part")
    # A result that its owner has made private stays private when it is written again.
    mode = target.stat().st_mode & 0o777 if target.exists() else 0o666
    _remove_abandoned_drafts(target.parent)
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            with suppress(OSError):  # some network disks have no locks
                _lock(file)
            yield file
            file.flush()
            os.fsync(file.fileno())
            if sys.platform == "win32":
                file.close()
            draft.replace(target)
    except OSError as error:
        raise FileError(f"{path}: cannot write the file ({error.strerror or error}).") from None
    finally:
        draft.unlink(missing_ok=True)


def _remove_abandoned_drafts(folder: Path) -> None:
    """A draft is locked for as long as its writer lives. One that has only just been made may not be locked yet."""
    for draft in filter(Path.is_file, folder.glob(f".{'[0-9a-f]' * 12}.part")):
        with suppress(OSError):
            if (status := draft.stat()).st_size or time.time() - status.st_mtime > 1:
                with draft.open("rb") as file:
                    _lock(file)
                draft.unlink()


def _lock(file: BinaryIO) -> None:
    if sys.platform != "win32":  # where an open file cannot be removed anyway
        import fcntl

        fcntl.flock(file, (fcntl.LOCK_EX if file.writable() else fcntl.LOCK_SH) | fcntl.LOCK_NB)

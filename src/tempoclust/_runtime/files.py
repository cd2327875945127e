"""Reading files within the limits, and writing them so that a failure leaves earlier ones whole."""

import gzip
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from secrets import token_hex
from shutil import rmtree
from typing import TextIO

from .memory import require_memory
from .settings import settings

#: As cells, text takes about this many times its size.
_GROWTH = 6
#: Tables pack to a third or, if nearly all zeros, to a hundredth. deflate's most is a thousandth.
_MOST_PACKING = 250
_CHUNK = 2**22


def _is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def open_text(path: Path, encoding: str) -> TextIO:
    """Open a text file, which may be gzipped."""
    return (
        gzip.open(path, "rt", encoding=encoding) if _is_gzip(path) else path.open(encoding=encoding)
    )


def require_readable_size(path: Path, is_zip: bool = False) -> None:
    """Refuse a file whose content would pass the memory limit, in constant memory."""
    size = packed = path.stat().st_size
    most = max(_MOST_PACKING * packed, 8 * _CHUNK)
    if is_zip:  # zipfile reads no more of a member than its stated size
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
    elif _is_gzip(path):
        size, enough = 0, min(most, settings.max_memory // _GROWTH)
        with gzip.open(path) as file:
            while size <= enough and (chunk := file.read(_CHUNK)):
                size += len(chunk)
    if size > most:
        raise ValueError(
            f"{path.name} unpacks to over {_MOST_PACKING} times its size, which is past the limit, "
            "and unlike any table. If it is one, unpack it yourself."
        )
    # A workbook's XML is several times the text of its cells.
    require_memory(size if is_zip else _GROWTH * size, f"Reading {path.name}", "Split the table")


@contextmanager
def staging_folder(parent: Path) -> Iterator[Path]:
    """Yield a folder in which to write files that are then moved to `parent`."""
    # tempfile's folders are private, and on Windows their files stay so after a move.
    folder = parent / f".tempoclust-{token_hex(8)}"
    folder.mkdir()
    try:
        yield folder
    finally:
        rmtree(folder)

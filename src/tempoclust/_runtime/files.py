"""Writing files so that a failure leaves the earlier ones whole."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from secrets import token_hex
from shutil import rmtree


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

"""Tables for spreadsheets."""

from pathlib import Path

import pandas as pd


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write a table by gene. A name that would run as a formula gets a leading apostrophe."""
    names = table.index.astype(str).str.replace(r"^(\s*[=+\-@]|[\t\r])", r"'\1", regex=True)
    text = table.set_axis(names).to_csv(index_label="gene", lineterminator="\r\n")
    # Excel reads UTF-8 only after a byte-order mark, which other programs are better off without.
    path.write_text(text, encoding="utf-8" if text.isascii() else "utf-8-sig", newline="")

"""Tables as people save them."""

from ._long import read_long
from ._table import read_table
from ._write import write_csv, write_gmt

__all__ = ["read_long", "read_table", "write_csv", "write_gmt"]

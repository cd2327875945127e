"""Tables as people save them."""

from ._long import read_long
from ._table import read_table

__all__ = ["read_long", "read_table"]

"""Reading and writing tables: text, .xlsx, Parquet and .npy."""

from .cells import Format
from .columns import Columns
from .layout import Hints
from .reading import is_npy, read_line, read_npy, read_table
from .table import Table

__all__ = ["Columns", "Format", "Hints", "Table", "is_npy", "read_line", "read_npy", "read_table"]

"""The one table reader, and what the table commands build on it."""

from .cells import Format
from .columns import Columns
from .layout import Hints
from .source import is_npy, read_line, read_npy
from .table import Table, read_table

__all__ = ["Columns", "Format", "Hints", "Table", "is_npy", "read_line", "read_npy", "read_table"]

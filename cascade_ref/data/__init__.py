"""What users hand over: read and checked once, and then taken a chunk at a time.

The names here serve the layers above, and programs that read files, as `cascade` does.
"""

from .columns.cells import spell
from .columns.coder import ColumnCoder, read_numbers
from .columns.dates import Dates, find_dates
from .columns.frames import Frame, Origin, as_frame
from .columns.guess import OVERRIDES, is_id
from .columns.names import Names, folded, match_columns
from .columns.numbers import AmbiguousError, find_decimal, is_gap, is_infinity
from .columns.numbers import is_number, parse_number, parse_numbers, split_amount
from .columns.targets import Targets, read_targets
from .columns.times import is_time
from .columns.zones import Zone
from .dask_rows import is_dask
from .dataset import Dataset, read_dataset
from .rows import Progress, Rows
from .sampling import ALONE, Sample

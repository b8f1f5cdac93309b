"""Read a user's own data file: CSV, TSV or NPZ.

Text goes through `decoding` (bytes to text), `dialect` (text to rows) and `layout` (rows to named
columns); an archive goes through `npz`. Then `columns` chooses the features, and `numeric` and
`labels` turn cells into numbers. Each step adds to `notes` whatever it skips or decides.
"""

from rffcurves.data.tables.coding import preprocessor
from rffcurves.data.tables.read import Table, check_columns, read_table

__all__ = ["Table", "check_columns", "preprocessor", "read_table"]

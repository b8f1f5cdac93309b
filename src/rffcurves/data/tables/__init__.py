"""Read a user's own table: delimited text, a spreadsheet or an NPZ archive.

`files` and `sheets` turn a file into text, `rows` splits the text, and `layout` finds the header
and the data among the rows; `npz` does all that for an archive. Then `columns` chooses the
features, `cells` decides what each column holds, `contents` and `target` read them, and
`data.coding` turns categories and missing values into numbers. `load` and `read` run these steps
in turn, and `points` runs the first ones on a paper's points.

Each step adds a sentence to `notes` for whatever it skips or decides.
"""

from rffcurves.data.coding import preprocessor
from rffcurves.data.tables.read import Table, check_columns, read_table

__all__ = ["Table", "check_columns", "preprocessor", "read_table"]

"""The reader of a user's own table: delimited text, a spreadsheet or an NPZ archive."""

"""Reading data: image sets, and the tables that users bring."""

"""Pure functions from arrays to arrays. Nothing here knows of files, tables or the workflow."""

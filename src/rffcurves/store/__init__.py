"""The files that a run leaves: arrays between jobs, and the tables that users keep."""

"""What an experiment is: its types, whose fields are the config's keys, and its result columns."""

"""What a computation is given, in the library or in a job: its rows, its memory and its threads."""

"""The library's front: the public functions and estimators, and their checks of arguments."""

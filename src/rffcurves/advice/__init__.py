"""How many features, and what penalty, for scikit-learn's `RBFSampler` + `Ridge` on a user's data.

`advisor` takes the steps in order. `source` checks the data and `split` holds part of it out.
`limit` finds what infinitely many features reach, and `plane` predicts the error over (N, α) and
reads the advice from it. `recipe` writes the lines to paste and fits them, and `cautions` says what
to doubt. `result`, `wording` and `command` present it all.
"""

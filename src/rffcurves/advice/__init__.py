"""How many features, and what penalty, for scikit-learn's `RBFSampler` + `Ridge` on a user's data.

`advisor` is the way in. `source` checks the data, and `split` holds rows out and prepares them.
A short table goes to `by_theory`: `limit` finds what infinitely many features reach, and `plane`
predicts the error of every size and penalty. A long table goes to `by_search`, which measures real
fits. `rivals` tries the alternatives, `recipe` writes the pipeline and the lines to paste, and
`cautions` says what to doubt. `result` and `wording` present it all.
"""

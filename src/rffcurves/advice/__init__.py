"""How many features, and what penalty, for scikit-learn's `RBFSampler` + `Ridge` on a user's data.

Start reading at `advisor`, which takes these steps:

1. `user_data` checks the data. `holdout` deals the folds and standardises the columns.
2. A short table goes to `by_theory`. There `limit` finds the error that infinitely many features
   reach, and `plane` predicts the error at every number of features and every penalty. A long table
   goes to `by_search`, which measures real fits instead. Both return their `evidence`.
3. `rivals` tries other models on the same folds, `verdict` picks one, and `cautions` gives the
   reasons for doubt.
4. `recipe` builds the pipelines, and writes them as lines to paste. `result` holds the advice, and
   `wording` prints it.

Here N is scikit-learn's `n_components` and α its `alpha`, and n is the number of training rows.
"""

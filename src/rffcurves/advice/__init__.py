"""How many features, and what penalty, for scikit-learn's `RBFSampler` + `Ridge` on a user's data.

Start reading at `advisor`, which takes these steps:

1. `user_data` checks the data, and `holdout` deals the folds.
2. The search of `RFFRidgeCV` chooses the settings. On a short table, `theory_map` predicts the
   error at every number of features and every penalty, and settles those two.
3. `rivals` tries other models on the same folds, and picks the one to recommend.
4. `answer` is the advice. `findings` prints it, `diagram` draws it, and `pipelines` builds its
   models and writes them as lines to paste.

Here N is scikit-learn's `n_components` and α its `alpha`, and n is the number of training rows.
"""

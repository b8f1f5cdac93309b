"""Pure functions from arrays to arrays. Nothing here knows of files, tables or the workflow.

There are three ways in:

- `prediction.predict` computes errors without drawing features. It calls `theory` for the paper's
  prediction, `kernel_limit` for the classical one, or `iterative` for either on many rows.
- `simulation.simulate` draws features and fits them, through `fitting`.
- `spectrum`, `convergence` and `covariance` hold the studies that are not error curves.

Throughout, n is the number of training rows, N the number of random frequencies, and λ the ridge
penalty. Σ is the matrix of features and Y that of the targets, each with a row for each training
row. The width of Σ is its number of features, 2N or N. The phase transition is where that
width equals the rank of the kernel, which is usually n. There the test error peaks if λ is small.
"""

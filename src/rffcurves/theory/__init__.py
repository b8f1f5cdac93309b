"""The errors of ridge regression on random features, predicted without drawing any.

These are the paper's Theorems 1 to 3, which docs/theory.md states in the paper's symbols. In short,
the features act like the kernel a_cos K_cos + a_sin K_sin, whose two weights solve a pair of
equations that depend on N and λ. Once they are solved, the errors follow in closed form.

There are n training rows, n̂ test rows and N frequencies. σ stands for cos or sin.

    K_σ    n × n     the parts of the Gaussian kernel that come from the cosines and the sines
    k̂_σ    n         the same between one test row and the training rows
    a_σ              the two weights
    c = N/n          a = a_cos          r = a_sin/a_cos          t = λ/a
    M      n × n     K_cos + r K_sin + tI, so that the paper's Q̄ is M⁻¹/a
    q      n × d     M⁻¹Y, for targets Y with d outputs
    b      n         k̂_cos + r k̂_sin, so that the mean output on the test row is bᵀq
    w_σ              the weights with which the two parts add to the variance of that output

A point is one pair (N, λ), and its unknowns are r and t. A column is one result, such as
`test_mse`, as an array that broadcasts to copies of the targets × test sets × points.

A `problem` is prepared once. `solve` gives its theory, and `kernel_limit` the classical prediction.
Start reading at `solve`. For Fourier features it chooses between the two solvers of `fourier`,
which work on the `matrices`. One factorises M at each step of each point. The other serves a whole
grid from a few eigendecompositions: `spectrum` says what each gives, and `table` interpolates
between them. Both solve the `equations`. Every other map has one kernel, which takes the place of
K_cos, with r = 0, and needs a table of just one eigendecomposition.

`check` holds the theory against real fits, and `cost` estimates time and memory.
"""

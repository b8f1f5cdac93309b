"""The paper's Theorems 1 to 3. docs/theory.md derives what these modules use.

There are n training rows, n̂ test rows and N frequencies. σ stands for cos or sin.

    K_σ    n × n     the two halves of the Gaussian kernel, and k̂_σ their rows for a test row
    a_σ              the weights of the corrected kernel a_cos K_cos + a_sin K_sin
    c = N/n          a = a_cos          r = a_sin/a_cos          t = λ/a
    M      n × n     K_cos + r K_sin + tI, so that the paper's Q̄ is M⁻¹/a
    q      n × d     M⁻¹Y, for targets Y with d outputs
    b      n         k̂_cos + r k̂_sin, so that the mean output on the test row is bᵀq

Columns are arrays that broadcast to copies of the targets × test sets × grid points.

`equations` holds what every solver shares. `direct` factors M at each step of each point.
`interpolated` serves a whole grid from a `table` of a few spectra. `solve` chooses between them.
"""

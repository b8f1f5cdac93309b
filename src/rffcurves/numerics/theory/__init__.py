"""The paper's Theorems 1 to 3. docs/theory.md derives what these modules use.

Symbols, with σ for cos or sin:

    c = N/n     a_σ: the weights of the corrected kernel     a = a_cos     r = a_sin/a_cos
    t = λ/a     M = K_cos + r K_sin + tI, so that the paper's Q̄ is M⁻¹/a

`equations` holds what every solver shares. `direct` factors M at each step of each point.
`interpolated` serves a whole grid from a few eigendecompositions. `solve` chooses between them.
"""

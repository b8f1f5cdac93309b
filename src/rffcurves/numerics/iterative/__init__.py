"""The theory and the kernel limit with no n³ step. docs/theory.md derives the method.

The symbols are those of `rffcurves.numerics.theory`, with these:

    r₀               the r at which a basis is built, and K₀ = K_cos + r₀K_sin
    Φ      n × k     an orthonormal basis of the block Krylov space of K₀
    Z      n × s     random ±1 probes, which estimate traces
    G      n̂ × s     the same for averages over the test rows

`tiles` multiplies by the kernels, and `lanczos` builds Φ from those products. `forecast` tells
cheaply when Φ may be large enough. `projection` restates the problem in Φ, `estimates` solves it
and estimates the error, and `solve` repeats all that until every point is accurate.
"""

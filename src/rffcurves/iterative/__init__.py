"""The theory and the kernel limit with no n³ step. docs/iterative.md derives the method.

The symbols are those of `rffcurves.theory`, with these:

    r₀               the r at which a basis is built, and K₀ = K_cos + r₀K_sin
    Φ      n × k     an orthonormal basis of the block Krylov space of K₀
    Z      n × s     random ±1 probes, which estimate traces
    G      n̂ × s     the same for averages over the test rows

One kernel is K₀ itself, with no K_sin and no other r.

`tiles` multiplies by the kernels, which `panels` makes, and `lanczos` builds Φ from those products.
`forecast` tells cheaply when Φ may be large enough, and `close_rows` shows what it would overlook.
`projection` restates the problem in Φ, `estimates` solves it and estimates the error, and `search`
repeats all that until every point is accurate. Start reading at `solve`.
"""

"""The theory and the kernel limit with no n³ step: M is restricted to a Krylov space of K₀.

`tiles` multiplies by the kernels, `basis` builds the space from those products, `estimates` solves
the problem in it, and `solve` repeats that until every point is accurate. Start reading there.

The symbols are those of `rffcurves.theory`, with these:

    r₀               the r at which a basis is built, and K₀ = K_cos + r₀K_sin
    K̂₀     n̂ × n     K₀ between the test rows and the training rows
    Φ      n × k     an orthonormal basis of the block Krylov space of K₀
    Z      n × s     random ±1 probes, which estimate traces
    G      n̂ × s     the same for averages over the test rows

One kernel is K₀ itself, with no K_sin and no other r. With the eigenpairs (θ, u) of K_cos + rK_sin
in the basis, the leading eigenvectors P of K₀, and the probes z with P taken out,

    tr f ≈ Σ f(θ) (‖Pᵀu‖² + mean of (zᵀu)²)

A form xᵀM⁻¹x is the largest value of 2xᵀv − vᵀMv, and the basis holds the best v at r₀. So its
error at another r is of second order in log(r/r₀).
"""

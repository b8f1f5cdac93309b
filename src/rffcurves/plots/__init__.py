"""Figures from tables. Nothing here computes a result or reads one from a file.

`figure` is the way in for an experiment, and `advice` for the diagram of `advise`. `rows` picks the
rows to draw. `lines`, `gap`, `maps`, `phase`, `covariance`, `convergence` and `spectrum` each lay
out one kind of figure. Curves are drawn by `panel`, one pair of axes at a time, and that calls
`series` for each curve. `landmarks`, `scales`, `style` and `text` serve them all.
"""

"""Figures from tables. Nothing here computes a result or reads one from a file.

`figure` is the way in, and `rows` picks the rows to draw. `lines`, `maps` and `studies` each lay
out their kinds of figure, and `panel` draws one pair of axes. `scales` and `style` serve them all.
"""

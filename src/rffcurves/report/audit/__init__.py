"""Comparing our results with the papers: with their plotted points, and with their claims.

`findings` is the way in. `shipped` says which experiment stands for which figure or claim.
`published` reads the papers' points, and `replication` measures our distance from them. `claims`
tests what the paper says in words. Every measure has an interval, which `intervals` works out from
the variation between runs or data draws that `spread` collects.
"""

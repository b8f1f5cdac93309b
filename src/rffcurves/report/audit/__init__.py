"""Comparing our results with papers: with their plotted points, and with the claims of Liao et al.

`findings` is the way in. `replication` measures our distance from any published points, and
`claims` tests what the paper says in words. Every measure has an interval, which `intervals` works
out from the variation between runs or data draws that `spread` collects. `shipped` holds the titles
and captions of our own experiments, and says which claims they test.
"""

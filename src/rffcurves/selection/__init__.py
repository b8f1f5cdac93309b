"""Choosing the number of features, the bandwidth and the penalty from real fits on all the rows.

Everything here is in the units of scikit-learn's `RBFSampler` followed by `Ridge`.
"""

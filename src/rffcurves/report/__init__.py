"""The verdicts on the results, and the pages that show them.

`replication` judges published points and `claims` the paper's claims, both with the `intervals`.
`findings` gathers their verdicts, `render` turns them into sentences, and `pages` writes the report
and the gallery. `shipped` has the titles and captions of our own experiments.
"""

"""Pages made from the results: the HTML report, and the generated pages of the docs."""

"""Pages made from the results: the HTML report, and the generated pages of the docs.

`audit` compares the results with the papers. `entries` and `remarks` turn its findings into tables
and sentences, and `render` fills the templates with them. `page` writes the report, and `docs` the
gallery and the findings. `reference` writes the docs' tables of keys and columns.
"""

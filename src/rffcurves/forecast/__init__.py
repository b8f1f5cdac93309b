"""The expected errors at any number of rows and features. docs/forecast.md has the method.

`formulas` turns four curves into errors, and gets those curves from a known spectrum. `pilots`
measures them on a sample of rows instead, and `check` holds the result against small real fits.
"""

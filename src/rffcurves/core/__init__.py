"""What every layer shares. Every job imports it, so it loads nothing slower than NumPy."""

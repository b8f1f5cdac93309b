"""What every package shares: errors, random streams, files, memory, settings and linear algebra."""

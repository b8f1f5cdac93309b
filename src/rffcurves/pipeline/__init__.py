"""What the workflow's rules do: each module reads files, calls the package, and writes files."""

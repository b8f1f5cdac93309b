"""What we ask of the operating system: memory, cores, and files that are written whole."""

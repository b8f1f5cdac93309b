"""Our results against the paper: its plotted points, and its claims."""

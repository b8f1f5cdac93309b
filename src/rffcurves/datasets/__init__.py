"""Where rows come from: image sets, the tables that users bring, and a normal law."""

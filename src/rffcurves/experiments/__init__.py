"""An experiment as checked values: its setups, its rows, and its settings in words."""

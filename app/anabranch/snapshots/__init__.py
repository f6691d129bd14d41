"""Time windows, and the graph snapshot of each step."""

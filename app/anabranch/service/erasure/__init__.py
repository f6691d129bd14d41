"""Forget a person, or delete a network or an analysis."""

"""Synthetic dynamic networks with ground-truth communities and events."""

"""Queries on one version of an analysis: its steps, communities, memberships and events."""

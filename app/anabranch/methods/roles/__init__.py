"""Positions and roles: groups of nodes with similar connections, which need not be adjacent."""

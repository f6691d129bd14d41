"""Methods whose communities can share nodes."""

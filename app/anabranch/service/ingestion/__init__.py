"""Store interactions and node attributes."""

"""Community tracking across steps: stable ids, node moves and lifecycle events."""

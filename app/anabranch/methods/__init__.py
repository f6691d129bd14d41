"""Community detection methods, as pure functions of arrays."""

"""Methods whose result depends on the previous step."""

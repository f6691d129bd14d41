"""The parse stage: turn a file or Python object into a `Table`, with one module for each format."""

"""The infer stage: find the header of a table and the role of each column."""

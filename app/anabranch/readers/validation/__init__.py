"""The validate stage: convert cells to typed rows, and report the rows that are invalid."""

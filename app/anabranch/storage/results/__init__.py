"""The output of an analysis: versions, and the snapshot, detection and result of each step."""

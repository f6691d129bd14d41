"""The phases of a job. A step function only reads, and returns the writes for the executor to commit."""

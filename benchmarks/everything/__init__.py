"""Benchmark every feature through every interface, on both databases, with stress inputs of two sizes."""

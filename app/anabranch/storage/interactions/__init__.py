"""The input data of a network: batches, interactions, nodes and attributes."""

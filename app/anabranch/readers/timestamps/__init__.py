"""Infer the format of timestamps, and parse them."""

"""Methods that partition one snapshot at a time."""

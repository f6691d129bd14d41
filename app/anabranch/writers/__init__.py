"""Writers for table and graph file formats."""

"""The use cases: ingest, analyse, query and export. Every interface calls these functions."""

"""The open stage: turn paths, uploads and archives into seekable, uncompressed files."""

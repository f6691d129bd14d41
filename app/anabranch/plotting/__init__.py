"""SVG figures for the explorer, the report and notebooks. This package does not access the database."""

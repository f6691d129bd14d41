"""The self-contained HTML report, and the templates and static files that it shares with the explorer."""

"""Recordings on disk: writing, reading, the report and point-cloud files."""

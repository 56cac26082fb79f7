"""A conversation as JSON data, and back. docs/snapshots.md describes the format."""

"""The rules of turnkeeper, one chart a file. They know no text, clock or I/O."""

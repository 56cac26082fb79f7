"""Joins pieces of text. The documented classes and `Conversation` both use it."""

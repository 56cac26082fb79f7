"""The messages in spoken order, and which of them a piece of text belongs to."""

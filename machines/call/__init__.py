"""The charts of which a `Conversation` has one each."""

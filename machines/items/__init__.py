"""The charts of which there is one for each message, clip, tool call or notification."""

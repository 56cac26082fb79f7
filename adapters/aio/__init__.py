"""The asyncio shell around a `Conversation`."""

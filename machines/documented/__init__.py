"""The charts of `TranscriptManager` and `BackgroundNotificationQueue`."""

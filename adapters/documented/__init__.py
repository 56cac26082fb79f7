"""`TranscriptManager`, `BackgroundNotificationQueue`, and what only they use."""

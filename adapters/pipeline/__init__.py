"""`Pipeline`: the glue between a cascade and the application's own STT, language model and TTS."""

"""Take the user's words from your own speech-to-text, and append each committed message to SQLite.

Call `keep_history` with an open OpenAI Realtime connection. `transcribe(start_ms, end_ms)` is your
recogniser, run on that stretch of the audio that you have been sending. `sound` is as in sound_card.py.
"""

import asyncio
import logging

import turnkeeper


def store(database, event):
    if isinstance(event, turnkeeper.MessageCommitted):
        message = event.message
        with database:
            database.execute(
                "INSERT INTO messages VALUES (?, ?, ?)", (message.role, message.text, message.interrupted)
            )


async def keep_history(connection, transcribe, database, sound):
    database.execute("CREATE TABLE IF NOT EXISTS messages (role TEXT, text TEXT, interrupted INTEGER)")
    conversation = turnkeeper.Conversation("openai", external_stt=True, max_history=0)
    recognising, start_ms = set(), 0

    async def recognise(turn_id, start_ms, end_ms):
        try:
            text = await transcribe(start_ms, end_ms)
        except Exception:
            logging.exception("speech-to-text failed")
            text = ""  # falls back on the provider's transcript
        conversation.transcribed(turn_id, text)

    try:
        async with turnkeeper.attach(conversation, connection) as call:
            async for event in call:
                store(database, event)
                kind = getattr(event, "type", None)
                if isinstance(event, turnkeeper.Audio):
                    sound.play(event.data)
                elif isinstance(event, turnkeeper.StopAudio):  # the caller broke in
                    sound.stop()
                elif kind == "input_audio_buffer.speech_started":
                    start_ms = event.audio_start_ms
                elif kind == "input_audio_buffer.speech_stopped":
                    # The attachment's turn_id is the one that was the latest when this event arrived.
                    task = asyncio.create_task(recognise(call.turn_id, start_ms, event.audio_end_ms))
                    recognising.add(task)
                    task.add_done_callback(recognising.discard)
    finally:
        for task in recognising:
            task.cancel()
        conversation.close()
        for event in conversation.events():  # whatever was committed while hanging up
            store(database, event)

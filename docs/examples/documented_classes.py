"""`TranscriptManager` and `BackgroundNotificationQueue` on their own, wired to a Gemini Live session by hand.

Call `run` with an open session, and a `sound` as in sound_card.py. It returns the history once the server
closes the socket. That has the words generated; for those heard, use `Conversation`.
"""

from google.genai.errors import APIError

from turnkeeper import BackgroundNotificationQueue, TranscriptManager


class Sink:
    def __init__(self):
        self.history = []

    def send_to_client(self, frame):
        print(frame)

    def add_user_message(self, text):
        self.history.append(("user", text))

    def add_assistant_message(self, text):
        self.history.append(("assistant", text))


def follow(content, transcripts, queue, sound):
    if content.input_transcription:
        transcripts.correct_input(content.input_transcription.text or "")
    if content.output_transcription:
        transcripts.handle_output(content.output_transcription.text or "")
    if content.model_turn:
        queue.mark_audio_received()
        sound.play(b"".join(part.inline_data.data for part in content.model_turn.parts if part.inline_data))
    if content.interrupted:
        queue.mark_interrupted()
        sound.stop()
    if content.turn_complete:
        transcripts.flush()
        queue.on_turn_complete()


async def run(session, sound):
    sink, outgoing = Sink(), []
    transcripts = TranscriptManager(sink)
    # Both classes are synchronous, so sends are collected here and awaited below.
    queue = BackgroundNotificationQueue(lambda turns, complete: outgoing.append((turns, complete)))
    try:
        while True:  # `receive` ends after each turn
            async for message in session.receive():
                if message.server_content:
                    follow(message.server_content, transcripts, queue, sound)
                for call in message.tool_call.function_calls if message.tool_call else []:
                    transcripts.flush_input()
                    transcripts.save_output_prefix()
                    answer = {"id": call.id, "name": call.name, "response": {"output": "Started."}}
                    await session.send_tool_response(function_responses=answer)
                    result = [{"role": "user", "parts": [{"text": f"{call.name} has finished."}]}]
                    queue.send_or_queue(result, tool_call_id=call.id)
                while outgoing:
                    turns, complete = outgoing.pop(0)
                    await session.send_client_content(turns=turns, turn_complete=complete)
    except APIError as error:
        if error.code != 1000:  # the SDK raises even for a clean close
            raise
    transcripts.flush()
    return sink.history

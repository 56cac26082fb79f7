"""A conversation on a fake clock, with its provider's side played by hand."""

import json
from types import MappingProxyType

from turnkeeper import Conversation, MessageCommitted
from turnkeeper.testing import FakeClock
from turnkeeper.wire import wire_for

BARE = {
    "playback": None,
    "barge_in_words": 0,
    "answer_after": 0,
    "portable_prompts": False,
    "failure_events": False,
}
"""Turns off what most tests are not about, so that a reply needs no audio and each message stands apart."""


class Rig:
    """Has each method of the wire, which it feeds to the conversation, and each of the conversation."""

    options = BARE

    def __init__(self, provider, wire=None, **options):
        self.provider, self.clock = provider, FakeClock()
        self.conversation = Conversation(provider, clock=self.clock, **self.options | options)
        self.wire = wire or wire_for(provider)
        self._frames, self._events = [], []

    def __getattr__(self, name):
        if not hasattr(self.wire, name):
            return getattr(self.conversation, name)
        return lambda *args, **kwargs: self.feed(getattr(self.wire, name)(*args, **kwargs))

    def feed(self, events):
        for event in events:
            self.conversation.receive(event)

    def wait(self, seconds):
        self.clock.advance(seconds, self.conversation)

    def asks(self, text=None):
        self.speech_starts()
        self.speech_stops()
        if text:
            self.transcribes(text)

    def replies(self, *deltas, to=None):
        self.reply_starts(to)
        for delta in deltas:
            self.says(delta)
        self.reply_ends()

    def announces(self, text="Here it is."):
        self.replies(text, to=self.request)

    def starts_announcing(self, text="Here"):
        self.reply_starts(self.request)
        self.says(text)

    def barges_in(self):
        self.speech_starts()
        self.reply_is_cut()

    @property
    def frames(self):
        self._frames += self.conversation.data_to_send()
        return self._frames

    def sent(self, text):
        return sum(text in json.dumps(frame) for frame in self.frames)

    @property
    def request(self):
        return next(
            (
                frame
                for frame in self.frames[::-1]
                if frame.get("type") in ("response.create", "request_reply")
            ),
            None,
        )

    @property
    def seen(self):
        self._events += self.conversation.events()
        return self._events

    def of_type(self, kind):
        return [event for event in self.seen if isinstance(event, kind)]

    @property
    def committed(self):
        return [brief(event.message) for event in self.of_type(MessageCommitted)]

    @property
    def lines(self):
        return [brief(message) for message in self.conversation.history]


class DefaultRig(Rig):
    """With no options but those that the test gives."""

    options = MappingProxyType({})

    def speaks(self, text, seconds, *, ends=True):
        self.reply_starts(self.request) if self.provider != "gemini" else None
        self.says(text)
        if seconds:
            self.audio(bytes(round(seconds * 24_000) * 2))
        if ends:
            self.reply_ends()

    def said(self, role):
        return [each.text for each in self.history if each.role == role]


def brief(message):
    """`u:` or `a:`, the text, then `/` if interrupted and `?` if pending."""
    return f"{message.role[0]}:{message.text}{'/' * message.interrupted}{'?' * message.pending}"

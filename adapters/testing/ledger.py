"""Judges whether everyone was answered, and nothing requested without a cause.

It sees only the frames, the server's events, the caller's ear and the public API.
"""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from ..conversation.delivery.notification import Notification
from ..events import Message
from ..providers.base import Wire
from ..providers.fields import within
from .said import Said
from .world import World

_GO_ON = "Go on from where"


def _is_request(frame: Wire) -> bool:
    """A frame that asks for a reply, and gives the model nothing new."""
    return (
        frame.get("type") == "request_reply"
        or (frame.get("type") == "response.create" and "event_id" in frame)
        or frame.get("content") == "Answer what the user last said."
        or frame.get("clientContent") == {"turnComplete": True}
    )


def _draws_reply(frame: Wire) -> bool:
    text = within(frame, "clientContent", "turnComplete") or frame.get("type") == "session.commentary.append"
    return bool(text or "toolResponse" in frame or frame.get("type") in ("response.create", "request_reply"))


def _is_soundless(said: Said) -> bool:
    """Whether it is a whole reply with nothing to pronounce, which no ear can judge."""
    return said.over and not said.interrupted and bool(said.text) and not any(map(str.isalnum, said.text))


class Ledger:
    def __init__(self, world: World, max_attempts: int, reply_timeout: float) -> None:
        self._world, self._max_attempts, self._reply_timeout = world, max_attempts, reply_timeout
        self._asked_at = 0.0
        self.for_next_session: set[str] = set()
        """What has been typed since a renewal."""
        self._was_for_next_session: set[str] = set()
        self._is_cascade = world.scenario.provider == "cascade"
        # This has each reply's length when the last result came.
        self._before_result: dict[Said, int] | None = None
        # The user's messages before this index of `world.said` need no answer.
        self._excused_through = 0
        self._may_request = self._must_request = self._is_unrequested = self._may_go_on = False
        self._requests = self._retries = self._failures = 0
        self._user_state = (0, "", False)
        # This says whether the user's latest speech has yet to be committed.
        self._awaits_text = False
        # The text of these has left, and their reply has not begun.
        self._announced: list[Notification] = []
        # This is the latest request for that reply.
        self._announcing: str | None = None
        # This says whether the reply to the latest request has yet to end.
        self._is_awaited = False

    # What happens.

    def asked(self, *, by_result: bool = False) -> None:
        """The application has given typed text, or a result that wants a reply."""
        if self._world.has_hung_up or (self._world.only_listens and not by_result):
            return
        if by_result:
            self._before_result = {said: len(said.text) for said in self._world.said}
        self._has_cause()
        self._must_request, self._asked_at = True, self._world.clock.now

    def _has_cause(self) -> None:
        self._may_request = self._is_unrequested = True
        self._requests = self._retries = self._failures = 0

    def user_committed(self) -> None:
        self._may_request, self._retries = True, 0
        # A later utterance may yet have words.
        self._awaits_text = not self._user_state[1]
        self._is_unrequested |= self._is_cascade

    def interrupted(self) -> None:
        self._follow_user()
        self._may_request = self._is_cascade and self._awaits_text
        self._must_request = self._may_go_on = False
        self.excuse()

    def excuse(self) -> None:
        """What has been asked so far needs no answer, as when the model has called a tool."""
        self._excused_through, self._before_result = len(self._world.said), None

    def answering_again(self) -> None:
        """Only a result from meanwhile is answered, and no speech."""
        self._follow_user()
        self._has_cause()
        self.excuse()

    def disturbed(self) -> None:
        """A cut, a drop or a refusal: a request that it spoiled is made again, and is no attempt."""
        self._retries = 0

    def dropped(self) -> None:
        """A server that has had its time to answer has chosen not to."""
        if not self._is_cascade and self._world.clock.now >= self._asked_at + self._reply_timeout:
            self.excuse()

    def reconnected(self, *, carries_on: bool) -> None:
        self.disturbed()
        self._was_for_next_session |= self.for_next_session
        if carries_on or self._is_cascade:
            self._is_unrequested |= self._is_awaited
            self._must_request = not self._is_answered()
            # No reply so far has seen the text for the next session.
            if self.for_next_session and self._may_request:
                self._is_unrequested, self._before_result = (
                    True,
                    {said: len(said.text) for said in self._world.said},
                )
        else:
            self._must_request = False
            self.excuse()

    def received(self, event: Wire) -> None:
        self._follow_user()
        kind, status = event.get("type"), within(event, "response", "status")
        is_announcement = within(event, "response", "metadata", "turnkeeper_request") == (
            self._announcing or ""
        )
        self._is_awaited &= kind != "response.done"
        if kind == "error":
            self._announcing = (
                None
                if "active" in json.dumps(event) and "cancel" not in json.dumps(event)
                else self._announcing
            )
            self._is_unrequested, self._retries = True, 0
        elif kind in ("response.mcp_call.completed", "response.mcp_call.failed"):
            self._has_cause()
        elif kind == "response.created" or "serverContent" in event:
            self._must_request = False
        elif kind == "response.done" and status == "failed" and not is_announcement:
            self._failures += 1
            self._is_unrequested = True
            self._must_request = self._failures < self._max_attempts
        elif kind == "response.done" and status == "incomplete":
            # The server has made this decision itself.
            self.excuse()
        elif kind == "response.done" and status == "completed" and not within(event, "response", "output"):
            # The model has chosen to say nothing.
            self.excuse()
        if kind == "response.created" and is_announcement:
            self._announced = []

    def _follow_user(self) -> None:
        users = [said for said in self._world.said if said.role == "user"]
        state = (len(users), users[-1].message().text if users else "", self._world.user_audible)
        if state != self._user_state:
            if len(users) > self._user_state[0]:
                self._asked_at, self._before_result = self._world.clock.now, None
            # A reply that goes on has taken these words in.
            if self._world.scenario.provider == "gpt-live":
                self._before_result = {said: len(said.text) for said in self._world.said}
            # Late text calls for no more attempts.
            is_late_text = state[::2] == self._user_state[::2]
            self._user_state, unrequested, failures = state, self._is_unrequested, self._failures
            is_sound = bool(users) and self._world.is_backchannel(users[-1].message())
            requests = self._requests
            self._has_cause()
            self._awaits_text, self._requests = True, requests if is_sound else 0
            self._failures = failures if is_late_text else 0
            self._is_unrequested, self._may_go_on = unrequested or self._is_cascade, True
            self._must_request &= self._is_cascade or not self._world.user_audible

    def carried_by(self, frame: Wire, notifications: Sequence[Notification]) -> list[Notification]:
        """The notifications whose text this frame has, or whose reply it requests."""
        in_flight = [each for each in notifications if each.waiting_for == ("announcement",)]
        written = json.dumps(frame["messages"][-1] if "messages" in frame else frame)
        if in_flight and json.dumps("\n\n".join(each.text for each in in_flight))[1:-1] in written:
            self._announced, self._announcing = in_flight, None
            return in_flight
        if (
            frame.get("type") == "response.create"
            and "response" in frame
            and self._announcing
            # Unless that request was refused, a second one is for something else.
            is None
            and in_flight == (self._announced or None)
        ):
            self._announcing = frame["event_id"]
            return in_flight
        return []

    # The judgements.

    def _replies_since_asking(self) -> list[Said] | None:
        """None if nothing has been asked."""
        said, before = self._world.said, self._before_result
        asked = [at for at, each in enumerate(said) if each.role == "user" and each.message().text]
        asked = [at for at in asked if not self._world.is_backchannel(said[at].message())]
        asked = [at for at in asked if not said[at].text.endswith(", withheld")]
        if before is None and (not asked or asked[-1] < self._excused_through):
            return None
        return [
            each
            for at, each in enumerate(said)
            if each.role == "assistant"
            and (len(each.text) > before.get(each, 0) if before is not None else at > asked[-1])
        ]

    def _is_answered(self) -> bool:
        """Any sound of a reply will do, since the ear cannot tell just where its first word ends."""
        replies = self._replies_since_asking()
        return replies is None or any(
            self._world.playback is None or each.seconds_heard() or not each.stopped or _is_soundless(each)
            for each in replies
        )

    def frame_faults(
        self, frame: Wire, told: Sequence[Notification], committed: Sequence[Message]
    ) -> Iterator[str]:
        self._follow_user()
        if "messages" in frame:
            yield from self._prompt_faults(frame["messages"], committed)
        if self._world.only_listens and frame.get("type") == "request_reply":
            yield "a reply was requested while answering was off"
        self._must_request &= not _draws_reply(frame)
        self._requests += _is_request(frame)
        if not _is_request(frame) or told:
            return
        last = self._world.said[-1] if self._world.said else None
        is_whole = last and last.role == "assistant" and last.over and not (last.interrupted or last.stopped)
        was_answered = is_whole and last in (self._replies_since_asking() or ())
        self._retries += 1
        if not self._may_request or (was_answered and not self._is_unrequested):
            yield "a reply was requested, but nothing called for one"
        if self._retries > self._max_attempts:
            yield "a reply was requested more often than max_attempts allows"
        self._is_unrequested, self._is_awaited = False, "response" in frame

    def _prompt_faults(self, messages: list[dict[str, Any]], committed: Sequence[Message]) -> Iterator[str]:
        for role in ("user", "assistant"):
            rest = " ".join(each["content"] or "" for each in messages if each["role"] == role)
            for message in (each for each in committed if each.role == role):
                if message.text in self.for_next_session:
                    if rest.count(message.text) > sum(message.text in each.text for each in committed) - 1:
                        yield f"{message.text!r} was typed after renew, but is in the old session's prompt"
                    continue
                # No prompt ends with a backchannel.
                if self._world.is_backchannel(message):
                    continue
                # A message that no reply has seen is moved to the end, past later ones that were answered.
                if message.text in self._was_for_next_session and message.text in messages[-1]["content"]:
                    continue
                if message.text not in rest:
                    yield f"the prompt lacks {message.text!r}, or has it out of order"
                rest = rest.partition(message.text)[2]
        if _GO_ON in (messages[-1]["content"] or ""):
            has_heard = any(each["role"] == "assistant" for each in messages[-2:])
            if not (self._may_go_on and has_heard):
                yield "the prompt says to go on, but no blank speech has cut words that were heard"

    def faults_at_rest(self) -> Iterator[str]:
        if self._is_answered():
            return
        if self._requests < self._max_attempts if self._is_cascade else self._must_request:
            yield "the caller was never answered, and the attempts had not run out"

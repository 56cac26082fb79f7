"""What a snapshot holds, and the check that one does."""

from collections.abc import Callable
from typing import Any

from ... import checks, limits, providers, stored
from ...errors import ArgumentValueError, TurnkeeperError
from ...options import HOLDING, options_in
from ...provider import Provider, Usage
from ..history.chat import from_chat

FORMAT_KEY = "turnkeeper_snapshot"
VERSION = 1

# Every reader of JSON keeps integers up to this size exact.
_LARGEST = 2**53
_IF_ABSENT: dict[str, Any] = {
    "dialect": None,
    "retell": False,
    "cut_off": False,
    "shared_ids": [],
    "erased": [],
    "contexts": [],
    "summary": None,
    "usage": {},
    "owed_results": [],
    "asides": [],
    "closed_through": 0,
    "was_typed": False,
    "owed_messages": None,
    "has_audio": False,
    "silent_rounds": 0,
    "keys": "",
    "answering_off": False,
    "unanswered_through": 0,
    "interrupted_through": 0,
    "leaves_in": None,
}
"""What the first snapshots of this version did not have."""

Check = Callable[[str, Any], object]


def _kind(kind: type) -> Check:
    return lambda name, value: stored.checked(name, value, kind)


def _or_null(check: Check) -> Check:
    return lambda name, value: value is None or check(name, value)


def _one_of(*allowed: str) -> Check:
    return lambda name, value: checks.one_of(name, value, allowed)


def _from(minimum: int) -> Check:
    return lambda name, value: checks.integer(name, value, minimum, _LARGEST)


def _object(optional: dict[str, Check] | None = None, /, **fields: Check) -> Check:
    def check(name: str, value: Any) -> None:
        stored.checked(name, value, dict)
        for field, check_field in (fields | (optional or {})).items():
            if field in value:
                check_field(f"{name}.{field}", value[field])
            elif field in fields:
                raise ArgumentValueError(f'"{name}" lacks "{field}"')

    return check


def _list(check: Check, limit: int | None = None) -> Check:
    def check_each(name: str, value: Any) -> None:
        if len(stored.checked(name, value, list)) > (limit or len(value)):
            raise limits.exceeded(limit or 0, f"entries in {name}")
        for index, each in enumerate(value):
            check(f"{name}[{index}]", each)

    return check_each


_FLAG, _COUNT, _ID, _CALL_ID = _kind(bool), _from(0), checks.identifier, checks.call_id
_CALL_NOTE = _object(
    {"reply": _ID, "extra_content": checks.json_copy},
    id=_CALL_ID,
    name=_ID,
    arguments=checks.text,
    output=_or_null(checks.text),
    open=_FLAG,
)
_NOTES = _list(_object(at=_COUNT, told=_list(checks.words), call=_or_null(_CALL_NOTE)))
_MESSAGE = _object(
    {"latency": _or_null(stored.seconds)},
    role=_one_of("user", "assistant"),
    text=checks.words,
    interrupted=_FLAG,
    id=_from(1),
    start=stored.seconds,
    end=stored.seconds,
    unheard=checks.text,
    committed=_FLAG,
    notes=_NOTES,
)
_NOTIFICATION = _object(
    {"interruptible": _FLAG, "audio": _COUNT, "verb": _one_of("generate_reply", "say")},
    text=checks.words,
    priority=_one_of("normal", "high"),
    tool_call_id=_or_null(_CALL_ID),
    unique=_FLAG,
    key=_or_null(_ID),
    max_attempts=_or_null(_from(1)),
    attempts=_COUNT,
    expires_in=_or_null(stored.seconds),
    state=_one_of("queued", "delivered", "expired", "failed", "cancelled"),
)
_CALL = _object(
    id=_CALL_ID,
    name=_ID,
    digest=_ID,
    state=_one_of("open", "answered", "finished"),
    result=checks.json_copy,
    unsent=_FLAG,
    session_gone=_FLAG,
)
_SNAPSHOT = _object(
    provider=_ID,
    options=_kind(dict),
    elapsed=stored.seconds,
    state=_one_of("open", "hanging up", "closed"),
    held=_FLAG,
    messages=_list(_MESSAGE),
    notes=_NOTES,
    last_id=_COUNT,
    turn_id=_or_null(_from(1)),
    notifications=_list(_NOTIFICATION, 4 * limits.QUEUED_NOTIFICATIONS),
    calls=_list(_CALL, 2 * limits.OPEN_TOOL_CALLS),
    unnamed_calls=_COUNT,
    dialect=_or_null(_ID),
    retell=_FLAG,
    cut_off=_FLAG,
    owed_results=_list(_CALL_ID, limits.RESTORED_ENTRIES),
    owed_messages=_or_null(_list(_from(1), 2 * limits.OPEN_RESERVATIONS)),
    has_audio=_FLAG,
    silent_rounds=_COUNT,
    keys=lambda name, value: checks.keys(name, value, limits.KEYS),
    answering_off=_FLAG,
    unanswered_through=_COUNT,
    interrupted_through=_COUNT,
    leaves_in=_or_null(stored.seconds),
    asides=_list(_from(1), limits.RESTORED_ENTRIES),
    closed_through=_COUNT,
    was_typed=_FLAG,
    shared_ids=_list(_CALL_ID, limits.REMEMBERED_IDS),
    erased=_list(_from(1), limits.OPEN_RESERVATIONS),
    typed=_list(_object(id=_from(1), text=checks.words), limits.UNDRAINED_FRAMES),
    reply_wanted=_FLAG,
    mark=_COUNT,
    audio_cut=_FLAG,
    idle_count=_COUNT,
    contexts=_list(
        _object(key=_or_null(_ID), messages=lambda _, value: from_chat(value), unsent=_FLAG),
        limits.CONTEXT_ENTRIES,
    ),
    summary=_or_null(_object(text=checks.words, through=_from(1))),
    usage=_object(dict.fromkeys(vars(Usage()), _COUNT) | {"seconds": stored.seconds}),
)


def read(data: object) -> dict[str, Any]:
    if not isinstance(data, dict):
        raise checks.wrong_type("a snapshot", "the dict that snapshot() returned", data)
    version = data.get(FORMAT_KEY)
    if type(version) is not int or version < 1:
        raise ArgumentValueError(f'this is not a snapshot: "{FORMAT_KEY}" must be a version number')
    stored.check_not_newer("snapshot", version, VERSION)
    data = _IF_ABSENT | data
    try:
        _SNAPSHOT("snapshot", data)
        ids = [message["id"] for message in data["messages"]]
        if len(set(ids)) < len(ids) or max(ids, default=0) > data["last_id"]:
            raise ArgumentValueError('its messages\' ids must differ, and be at most "last_id"')
    except TurnkeeperError as error:
        raise ArgumentValueError(f"the snapshot is damaged: {error}") from error
    return data if data["owed_messages"] is not None else data | {"owed_messages": _last_question(data)}


def _last_question(snapshot: dict[str, Any]) -> list[int]:
    """Where a snapshot does not list what is owed, that is the user's last words, if they are `cut_off`."""
    owed: list[int] = []
    for message in snapshot["messages"] if snapshot["cut_off"] else ():
        if any(note["call"] for note in message["notes"]):
            owed = []
        if message["id"] not in snapshot["asides"]:
            owed = [*owed, message["id"]] if message["role"] == "user" else []
    is_called = any(note["call"] for note in snapshot["notes"])
    return [] if is_called else [each for each in owed if each > snapshot["closed_through"]]


def provider_of(snapshot: dict[str, Any]) -> str:
    if (name := snapshot["provider"]) not in providers.SHIPPED:
        raise ArgumentValueError(f"the snapshot's provider is {name!r}; give its class as provider=")
    return str(name)


def options_for(snapshot: dict[str, Any], provider: str | type[Provider] | Provider) -> dict[str, Any]:
    options, old, new = options_in(snapshot["options"]), snapshot["provider"], providers.load(provider)
    if providers.protocol_of(new.name) != providers.protocol_of(old):
        options |= {"realtime_text": False, "audio_format": None}
        if new.traits.remembers or old in providers.SERVICES:
            options |= {**HOLDING, "portable_prompts": None}
        if options.get("playback") == "provider":
            options |= {"playback": "auto"}
        if (
            options.get("seal_timeout")
            == (providers.load(old) if old in providers.SHIPPED else Provider).traits.seal_timeout
        ):
            del options["seal_timeout"]
    return options

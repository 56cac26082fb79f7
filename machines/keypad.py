from statemachine import State

from .runtime.declaring import Chart, Event, never, stay, tell

KEY = Event("key")
PRIVATE_KEY = Event("private_key")
ENTRY_OVER = Event("entry_over")

_COLLECT = ["collect", "start_timer"]


class KeypadChart(Chart):
    """The keys that the user is pressing. They are one entry, until `#` or 2.5 s without a key.

    The user has the floor meanwhile. One private key makes the whole entry private.
    """

    no_entry = State(initial=True)
    public_entry = State()
    private_entry = State()

    key = no_entry.to(public_entry, on=[*_COLLECT, tell("KeysBegan")]) | stay(
        public_entry, private_entry, on=_COLLECT
    )
    private_key = no_entry.to(private_entry, on=[*_COLLECT, tell("KeysBegan")]) | private_entry.from_(
        public_entry, private_entry, on=_COLLECT
    )
    entry_over = (
        public_entry.to(no_entry, on=["stop_timer", "enter_keys"])
        | private_entry.to(no_entry, on=["stop_timer", "enter_private_keys"])
        | never(no_entry)
    )

from statemachine import State

from ..runtime.declaring import Chart, Event, never, stay

SOCKET_GONE = Event("socket_gone")
# The item's text is that of a later message in the history.
KNOWN_USER_ITEM = Event("known_user_item")
KNOWN_REPLY_ITEM = Event("known_reply_item")
NEW_ITEM = Event("new_item")
SPEECH = Event("speech")
OUR_REPLY = Event("our_reply")
OTHER_REPLY = Event("other_reply")


class ReplaysChart(Chart):
    """Whether a whole-text item is a new message, or an old one that a new session is given again.

    Only those before the session's first speech or reply can be old, and they come in the history's
    order. A lone user item is undecided: if it draws a reply, the user has said the same thing again.
    """

    live = State(initial=True)
    new_session = State()
    lone_user_item = State()
    replaying = State()

    socket_gone = new_session.from_(live, new_session, lone_user_item, replaying, on="rewind")
    known_user_item = (
        new_session.to(lone_user_item, on="keep")
        | lone_user_item.to(replaying)
        | stay(replaying)
        | never(live)
    )
    known_reply_item = replaying.from_(new_session, lone_user_item) | stay(replaying) | never(live)
    new_item = stay(live, replaying, on="add") | replaying.from_(new_session, lone_user_item, on="add")
    speech = live.from_(new_session, lone_user_item, replaying) | stay(live)
    our_reply = live.from_(new_session, lone_user_item, replaying) | stay(live)
    other_reply = lone_user_item.to(live, on="add_kept") | live.from_(new_session, replaying) | stay(live)

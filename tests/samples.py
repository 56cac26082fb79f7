"""The sample call as events and as a log, and ways to damage them."""

import copy
import io
import json

import sample_call
from hypothesis import strategies as st

from turnkeeper.wire import wire_for


def sample_events(provider, wire=None):
    events, wire = [], wire or wire_for(provider)

    class Tap:
        def __getattr__(self, name):
            method = getattr(wire, name)
            return lambda *args: events.extend(made := method(*args)) or made

    sample_call.play(provider, wire=Tap())
    return events


def lines_of(events):
    return "".join(json.dumps(event, ensure_ascii=False) + "\n" for event in events).encode()


def recorded(provider):
    sample_call.play(provider, log := io.StringIO())
    return log.getvalue().encode()


JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(max_size=5)
    | st.sampled_from(["item_1", "user"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["id", "text", "type"]), inner, max_size=2)
    ),
    max_leaves=4,
)


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def damaged(data, value):
    value = copy.deepcopy(value)
    parent, key = data.draw(st.sampled_from(list(places(value))))
    if data.draw(st.booleans()):
        del parent[key]
    else:
        parent[key] = data.draw(JSON)
    return value

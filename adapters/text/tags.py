"""The `<system>` tags that mark our own words, where a model takes no system message in mid-call."""

import re

_OPEN, _CLOSE = "<system>", "</system>"
# A bracket at the very end counts too, because the next text may be joined to it.
_TAG_START = re.compile(r"<(?=\s*/?\s*(system|$))", re.IGNORECASE)


def defused(text: str) -> str:
    """The text with any such tags escaped, so that it cannot pass for ours."""
    return _TAG_START.sub("&lt;", text)


def tagged(text: str) -> str:
    return f"{_OPEN}{defused(text)}{_CLOSE}"


def is_tagged(text: str) -> bool:
    return text.startswith(_OPEN) and text.endswith(_CLOSE)

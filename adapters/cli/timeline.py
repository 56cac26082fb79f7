"""A replayed call as one self-contained page, with lanes over time."""

import html
import math
from base64 import b64encode
from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import sha256
from importlib import resources
from typing import TYPE_CHECKING

from .call import Call, Speech
from .terminal import fate_of, latency_of, printable, usage_of, waits_of

if TYPE_CHECKING:
    from .moments import Moments

_FITTED_PIXELS = 1100
_MAX_PIXELS = 1_000_000
_LABEL_PIXELS = 260
_PIXELS_A_CHARACTER = 7
_LEGEND = {
    "user": "user speaking",
    "reserved": "slot reserved, waiting for its text",
    "assistant": "reply, as heard",
    "assistant interrupted": "reply that was cut off",
    "generated": "reply being generated",
    "tool": "tool call",
    "wait": "notification waiting",
    "flight": "notification sent",
    "step": "context, summary or renewal",
}
_REASONS = {
    "connection": "There was no connection, or the session was being renewed.",
    "hold": "The application had paused notifications with set_held, or the call was hanging up.",
    "playback": "The caller was still listening to audio.",
    "user": "The caller was speaking.",
    "owed reply": "The model had yet to answer the caller, or a tool's result.",
    "reply": "The model was replying.",
    "tool call": "The model was waiting for a tool's result.",
    "another notification": "An earlier notification went first.",
}
_PROSE = {"Text", "Waits", "Arguments", "Result", "Meaning", "Not heard"}
"""The columns whose cells may be long. The others are never broken across lines."""


@dataclass
class _Bar:
    kind: str
    began: float
    ended: float
    label: str = ""


@dataclass
class _Entry:
    """Bars that share a line, with a caption beneath them."""

    caption: str
    bars: list[_Bar]
    unheard: str = ""


def _escape(text: str) -> str:
    return html.escape(printable(text))


def _speech(speech: Speech) -> _Entry:
    message = speech.message
    kind = message.role + " interrupted" * message.interrupted
    bars = [_Bar(kind, speech.began, speech.ended)]
    if played := speech.played:
        bars = [_Bar("generated", speech.began, speech.ended), _Bar(kind, played.began, played.ended)]
    elif message.unheard and not message.text:
        bars = [_Bar("generated", speech.began, speech.ended)]
    if speech.sealed > speech.ended and message.role == "user":
        bars.append(_Bar("reserved", speech.ended, speech.sealed))
    return _Entry(message.text or "(no transcript)" * (not message.unheard), bars, message.unheard)


def _lanes(call: Call) -> dict[str, list[_Entry]]:
    notifications = []
    for fate in call.fates:
        bars = [_Bar("wait", wait.began, wait.ended, wait.label) for wait in fate.waits]
        bars += [_Bar("flight", flight.began, flight.ended, "sent") for flight in fate.flights]
        caption = f"{fate.state}: {fate.text}"
        notifications.append(_Entry(caption, bars or [_Bar("flight", fate.began, fate.began)]))
    steps = [_Entry(f"{each.kind}: {each.text}", [_Bar("step", each.time, each.time)]) for each in call.steps]
    return {
        "User": [_speech(each) for each in call.speech if each.message.role == "user"],
        "Assistant": [
            _speech(each)
            for each in call.speech
            if each.message.role != "user" and (each.message.text or each.message.unheard)
        ],
        "Tools": [
            _Entry(f"{each.name}: {each.outcome}", [_Bar("tool", each.began, each.ended)])
            for each in call.tools
        ],
        "Notifications": notifications,
        **({"Steering": steps} if steps else {}),
    }


class _Scale:
    def __init__(self, call: Call) -> None:
        length = max(call.length, 1)
        self.per_unit = min(max(_FITTED_PIXELS / length, 24 if call.timed else 3), _MAX_PIXELS / length)
        self.width = length * self.per_unit
        self._length, self._timed = length, call.timed

    def time(self, value: float) -> str:
        return f"{value:.1f} s" if self._timed else f"line {value:.0f}"

    def axis(self) -> Iterator[str]:
        least = max(70 / self.per_unit, 1)
        power = 10 ** math.floor(math.log10(least))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)
        for value in range(0, int(self._length) + 1, step):
            label = f"{value} s" if self._timed else str(value)
            yield f'<span style="left:{value * self.per_unit:.0f}px">{label}</span>'

    def _bar(self, bar: _Bar, left: float) -> str:
        start, width = bar.began * self.per_unit - left, (bar.ended - bar.began) * self.per_unit
        title = _escape(f"{bar.label or _LEGEND[bar.kind]}: {self.time(bar.began)} to {self.time(bar.ended)}")
        style = f"left:{start:.0f}px;width:{max(width, 3):.0f}px"
        # Part of a label would mean nothing, and the table of notifications has every label whole.
        label = bar.label if len(bar.label) * _PIXELS_A_CHARACTER <= width else ""
        return f'<i class="{bar.kind}" style="{style}" title="{title}">{_escape(label)}</i>'

    def rows(self, entries: list[_Entry]) -> Iterator[str]:
        """Each entry takes the first row in which it touches no other."""
        ends: list[float] = []
        rows: list[list[str]] = []
        for entry in entries:
            left = min(bar.began for bar in entry.bars) * self.per_unit
            caption = min(len(entry.caption + entry.unheard) * _PIXELS_A_CHARACTER + 8, _LABEL_PIXELS)
            width = max(max(bar.ended for bar in entry.bars) * self.per_unit - left, caption)
            row = next((index for index, end in enumerate(ends) if end <= left), len(ends))
            if row == len(ends):
                ends.append(0)
                rows.append([])
            ends[row] = left + width + 4
            bars, text = "".join(self._bar(bar, left) for bar in entry.bars), _escape(entry.caption)
            style = f"left:{left:.0f}px;width:{width:.0f}px"
            unheard = f" <del>{_escape(entry.unheard)}</del>" if entry.unheard else ""
            bars += f'<p dir="auto" title="{text}">{text}{unheard}</p>'
            rows[row].append(f'<div class="entry" style="{style}">{bars}</div>')
        return (f'<div class="row">{"".join(row)}</div>' for row in rows or [[]])


def _cell(heading: str, text: str) -> str:
    shown = f"<del>{_escape(text)}</del>" if heading == "Not heard" and text else _escape(text)
    return f'<td class="prose">{shown}</td>' if heading in _PROSE else f"<td>{shown}</td>"


def _table(title: str, headings: list[str], rows: list[list[str]]) -> str:
    if not rows:
        return ""
    head = "".join(f"<th>{heading}</th>" for heading in headings)
    body = "".join(f"<tr>{''.join(map(_cell, headings, row))}</tr>" for row in rows)
    return f"<h2>{title}</h2><table><tr>{head}</tr>{body}</table>"


def _resource(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text(encoding="utf-8")


def _charts(moments: "Moments", script: str) -> str:
    slider = (
        f'<input id="moment" type="range" max="{len(moments.moments) - 1}" value="0" aria-label="Moment">'
    )
    return f"""<h2>The charts at each moment</h2>
<p class="moment"><button id="earlier">Earlier</button>{slider}<button id="later">Later</button></p>
<p id="moment-label" aria-live="polite"></p>
<div class="charts"><div>{"".join(moments.charts())}</div><ol id="taken" aria-label="Transitions"></ol></div>
<script type="application/json" id="moments">{moments.as_json()}</script>
<script>{script}</script>"""


def page(call: Call, moments: "Moments | None" = None) -> str:
    # The page's policy lets this one script run, by its hash, and nothing else.
    script = _resource("moments.js")
    policy = f"script-src 'sha256-{b64encode(sha256(script.encode()).digest()).decode()}'"
    scale = _Scale(call)
    title = _escape(f"Call on {call.provider}")
    extent = (
        f"{call.length:.1f} seconds" if call.timed else "The log has no times, so the axis counts its lines"
    )
    extent += f"; {_escape(usage)}" if (usage := usage_of(call)) else ""
    lanes = "".join(
        f'<section class="lane"><h3>{name}</h3>'
        f'<div class="track">{"".join(scale.rows(entries))}</div></section>'
        for name, entries in _lanes(call).items()
    )
    cursor = (
        f'<b id="cursor" data-scale="{scale.per_unit}" style="--scale:{scale.per_unit}px"></b>' * call.timed
    )
    legend = "".join(f'<span><i class="{kind}"></i>{meaning}</span>' for kind, meaning in _LEGEND.items())
    fates = [[scale.time(f.began), f.text, fate_of(f), waits_of(f)] for f in call.fates]
    waited_for = {reason for f in call.fates for wait in f.waits for reason in wait.label.split(" + ")}
    reasons = [[reason, meaning] for reason, meaning in _REASONS.items() if reason in waited_for]
    steps = [[scale.time(each.time), each.kind, each.text] for each in call.steps]
    said = [
        [
            scale.time(each.began),
            each.message.role + ", interrupted" * each.message.interrupted,
            latency_of(call, each.message),
            each.message.text,
            each.message.unheard,
        ]
        for each in call.speech
        if each.message.text or each.message.unheard
    ]
    tools = [
        [
            scale.time(each.began),
            each.name,
            each.arguments,
            each.outcome if each.result is None else each.result,
        ]
        for each in call.tools
    ]
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; {policy}">
<title>{title}</title>
<style>{_resource("timeline.css")}</style>
<h1>{title} <small>{extent}</small></h1>
{"".join(f'<p class="warning">{_escape(warning)}</p>' for warning in call.warnings)}
<div class="timeline" style="--width:{scale.width + _LABEL_PIXELS / 2:.0f}px">
<section class="lane"><h3></h3><div class="track axis">{"".join(scale.axis())}{cursor}</div></section>
{lanes}
</div>
<p class="legend">{legend}</p>
{_table("Notifications", ["At", "Text", "Fate", "Waits"], fates)}
{_table("Reasons for waiting", ["Reason", "Meaning"], reasons)}
{_table("Steering", ["At", "What", "Text"], steps)}
{_table("Tool calls", ["At", "Tool", "Arguments", "Result"], tools)}
{_table("Conversation", ["At", "Role", "Latency", "Text", "Not heard"], said)}
{_charts(moments, script) if moments else ""}
</html>
"""

"""A replayed call as text for a terminal, or as JSON."""

import re
from collections import defaultdict
from typing import Any

from ..events import Message
from .call import Call, Fate

# Controls, line separators, direction overrides and lone surrogates: all could forge or hide a line.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def waits_of(fate: Fate) -> str:
    totals: dict[str, float] = defaultdict(float)
    for wait in fate.waits:
        totals[wait.label] += wait.ended - wait.began
    if not totals:
        return "did not wait"
    reasons = ", ".join(f"{label} {seconds:.1f} s" for label, seconds in totals.items())
    return f"waited {sum(totals.values()):.1f} s: {reasons}"


def fate_of(fate: Fate) -> str:
    attempts = fate.attempts
    return f"{fate.state} after {attempts} attempt{'s' * (attempts != 1)}"


def usage_of(call: Call) -> str:
    return ", ".join(
        f"{value:,.10g} {name.replace('_', ' ')}" for name, value in vars(call.usage).items() if value
    )


def latency_of(call: Call, message: Message) -> str:
    return f"{message.latency:.2f} s" if call.timed and message.latency is not None else ""


def as_text(call: Call) -> str:
    def at(time: float) -> str:
        return f"{time:6.1f} s  " if call.timed else ""

    lines = []
    for speech in call.speech:
        message = speech.message
        marks = "  [interrupted]" * message.interrupted + "  [pending]" * message.pending
        marks += f"  [unheard: {printable(message.unheard)}]" * bool(message.unheard)
        if message.text or message.unheard:
            lines.append(f"{at(speech.began)}{message.role + ':':11}{printable(message.text)}{marks}")
    lines = lines or ["(no messages)"]
    if call.tools:
        lines += ["", "Tool calls"]
        lines += [f"{at(tool.began) or '  '}{printable(tool.name)}: {tool.outcome}" for tool in call.tools]
    if call.fates:
        lines += ["", "Notifications"]
    for fate in call.fates:
        lines.append(f"{at(fate.began)}{printable(fate.text)}")
        lines.append(f"{'':10}{fate_of(fate)}; {waits_of(fate)}")
    if call.steps:
        lines += [
            "",
            "Steering",
            *(f"{at(each.time)}{each.kind}: {printable(each.text)}" for each in call.steps),
        ]
    if latencies := list(filter(None, (latency_of(call, each) for each in call.messages))):
        lines += ["", f"Each reply's latency: {', '.join(latencies)}"]
    if usage := usage_of(call):
        lines += ["", f"Usage: {usage}"]
    if call.timed:
        lines += ["", f"Client frames sent: {len(call.sent)} (--json lists them)"]
    return "\n".join(lines)


def as_json(call: Call) -> dict[str, Any]:
    messages = [
        {"role": each.role, "text": each.text, "interrupted": each.interrupted}
        | ({"unheard": each.unheard} if each.unheard else {})
        for each in call.messages
    ]
    usage = {"usage": vars(call.usage)} if usage_of(call) else {}
    if not call.timed:
        return {"messages": messages} | usage
    notifications = [
        {
            "text": fate.text,
            "state": fate.state,
            "attempts": fate.attempts,
            "waits": [
                {"for": wait.label.split(" + "), "seconds": round(wait.ended - wait.began, 3)}
                for wait in fate.waits
            ],
        }
        for fate in call.fates
    ]
    steering = {
        "steering": list(map(vars, call.steps)),
        "latencies": [each.latency for each in call.messages],
    }
    return {"messages": messages, "notifications": notifications, "sent": call.sent} | steering | usage

"""`make prompts`: has Mistral's validator and real chat templates judge the prompts of simulated calls."""

import json
import logging
from collections import Counter
from dataclasses import replace
from importlib.metadata import distribution, version
from unittest.mock import patch

from jinja2.ext import loopcontrols
from jinja2.sandbox import ImmutableSandboxedEnvironment
from mistral_common.protocol.instruct.request import ChatCompletionRequest
from mistral_common.protocol.instruct.validator import ValidationMode, get_validator
from mistral_common.tokens.tokenizers.base import TokenizerVersion

from turnkeeper import ToolCall
from turnkeeper.testing import Scenario, simulate
from turnkeeper.testing.cascade_server import CascadeServer

CALLS = 200
TEMPLATES = ["qwen2_5", "qwen3", "qwen3_5_nothink", "qwen3_8", "llama3_1", "llama3_2", "gptoss"]


def agent(call, event):
    call.conversation.add_context("You answer for a shop.", key="instructions")
    if isinstance(event, ToolCall):
        call.after(0.5, lambda: call.conversation.answer_tool(event.call_id, "done"))


def prompts_of_calls(portable):
    prompts, take = [], CascadeServer.take

    def note(server, frame, notifications):
        prompts.extend([frame["messages"]] if "messages" in frame else [])
        take(server, frame, notifications)

    with patch.object(CascadeServer, "take", note):
        for seed in range(CALLS):
            scenario = replace(Scenario.from_seed(seed, everything=True), provider="cascade")
            simulate(scenario, agent, portable_prompts=portable)
    return prompts


def refuse(reason):
    raise ValueError(reason)


def template(name):
    """As `transformers` renders it, and as servers give it a call: with its arguments parsed."""
    environment = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=[loopcontrols]
    )
    environment.filters["tojson"] = lambda value, **_: json.dumps(value, ensure_ascii=False)
    environment.globals |= {"raise_exception": refuse, "strftime_now": str}
    source = distribution("trl").locate_file(f"trl/chat_templates/{name}.jinja").read_text(encoding="utf-8")
    compiled = environment.from_string(source)

    def judge(messages):
        given = json.loads(json.dumps(messages))
        for number, message in enumerate(given):
            message["content"] = f"text_{number}_" if message["content"] else ""
            for call in message.get("tool_calls", ()):
                call["function"]["arguments"] = json.loads(call["function"]["arguments"])
        rendered = compiled.render(messages=given, add_generation_prompt=True, bos_token="")
        lost = [each for each in given if each["content"] not in rendered]
        beside_calls = all("tool_calls" in each for each in lost)
        return "taken" if not lost else "drops the words before a call" if beside_calls else "drops a message"

    return judge


def mistral(name):
    def judge(messages):
        request = ChatCompletionRequest.from_openai(messages, model="any")
        get_validator(TokenizerVersion(name), ValidationMode.serving).validate_request(request)
        return "taken"

    return judge


def verdict(judge, messages):
    try:
        return judge(messages)
    except Exception as error:
        return f"refused: {str(error)[:60].partition(' was')[0]}"


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    judges = {f"Mistral {name}": mistral(name) for name in ("v3", "v7", "v13")}
    judges |= {name: template(name) for name in TEMPLATES}
    print(*(f"{name} {version(name)}" for name in ("mistral-common", "trl")))
    for portable in (False, True):
        prompts = prompts_of_calls(portable)
        print(f"\nportable_prompts={portable}: {len(prompts)} prompts")
        for name, judge in judges.items():
            counts = Counter(verdict(judge, each) for each in prompts)
            print(f"  {name}: {counts.pop('taken', 0) / len(prompts):.0%} taken", counts.most_common(2) or "")

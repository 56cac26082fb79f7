"""OpenTelemetry spans for a call: `see` each event, call `answered` with `answer_tool`, then `close`."""

import time

from opentelemetry import trace

from turnkeeper import MessageCommitted, ToolCall, ToolCallCancelled


class CallTrace:
    def __init__(self, conversation, tracer=None, provider="openai"):
        """`provider` is the conventions' name for it, such as "openai", "gcp.gemini" or "x_ai"."""
        self.conversation, self.tracer, self.tools = conversation, tracer or trace.get_tracer("voice"), {}
        self.began = time.time_ns()  # make it just after the conversation, whose times count from there
        self.call = self.tracer.start_span(
            "invoke_agent",
            attributes={"gen_ai.operation.name": "invoke_agent", "gen_ai.provider.name": provider},
        )

    def start(self, name, seconds, attributes):
        within, at = trace.set_span_in_context(self.call), self.began + int(seconds * 1e9)
        return self.tracer.start_span(name, within, attributes=attributes, start_time=at)

    def see(self, event):
        match event:
            case MessageCommitted(said):
                # Not the conventions' time_to_first_chunk, which counts from the request.
                latency = {} if said.latency is None else {"turnkeeper.latency": said.latency}
                span = self.start(said.role, said.start, {"interrupted": said.interrupted, **latency})
                span.end(self.began + int(said.end * 1e9))
            case ToolCall(call_id, name):
                about = {
                    "gen_ai.operation.name": "execute_tool",
                    "gen_ai.tool.name": name,
                    "gen_ai.tool.call.id": call_id,
                }
                self.tools[call_id] = self.start(f"execute_tool {name}", event.start, about)
            case ToolCallCancelled(call_id):
                self.answered(call_id)

    def answered(self, call_id):
        if span := self.tools.pop(call_id, None):
            span.end()

    def close(self):
        usage = self.conversation.usage
        self.call.set_attribute("gen_ai.usage.input_tokens", usage.input_tokens)
        self.call.set_attribute("gen_ai.usage.output_tokens", usage.output_tokens)
        self.call.set_attribute("gen_ai.usage.cache_read.input_tokens", usage.cached_tokens)
        for span in (*self.tools.values(), self.call):
            span.end()

"""Scripts for `LlmServer` in Anthropic's Messages format and OpenAI's Responses format, as the agents speak them."""

import json
import uuid

OURS = "mcp__clew__"


def acts(text="Done.", tool=None, /, **arguments):
    """Calls Clew's `tool` first, if one is named, and says `text` once it has the result."""

    def step(handler):
        wanted = tool and offered(handler.body) and not tool_results(handler.body)
        _reply(handler, text, f"{OURS}{tool}" if wanted else None, arguments)

    return step


def uses(*calls):
    """Calls the agent's own tools, each given as a name and its arguments, one in each turn."""

    def step(handler):
        done = len(tool_results(handler.body))
        name, arguments = calls[done] if handler.body.get("tools") and done < len(calls) else (None, {})
        _reply(handler, "Done.", name, arguments)

    return step


def _reply(handler, text, tool, arguments):
    if "count_tokens" in handler.path:
        handler.reply({"input_tokens": 1})
        return
    events = _responses if "/responses" in handler.path else _messages
    handler.begin(content_type="text/event-stream")
    for event in events(text, tool, arguments):
        handler.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n")
    handler.write("")


def offered(request):
    """The names of Clew's tools in a request."""
    names = []
    for tool in request.get("tools") or ():
        if tool.get("name", "").startswith("mcp__clew"):
            names += [it["name"].removeprefix(OURS) for it in tool.get("tools", [tool])]
    return names


def tool_results(request):
    """What the agent told the model that its tool calls returned."""
    blocks = [it for message in request.get("messages", ()) for it in message["content"] if isinstance(it, dict)]
    found = [it["content"] for it in blocks if it["type"] == "tool_result"]
    found += [it["output"] for it in request.get("input", ()) if it.get("type") == "function_call_output"]
    return [text_of(it) for it in found]


def text_of(value):
    """All the text in a part of a request."""
    if isinstance(value, dict):
        value = [value.get(name) for name in ("text", "content", "messages", "input")]
    if isinstance(value, list):
        return "\n".join(filter(None, map(text_of, value)))
    return value if isinstance(value, str) else ""


def _messages(text, tool, arguments):
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant", "model": "scripted"}
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": text}
    if tool:
        block = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
    yield {"type": "message_start", "message": message | {"content": [], "usage": usage}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": "tool_use" if tool else "end_turn"}, "usage": usage}
    yield {"type": "message_stop"}


def _responses(text, tool, arguments):
    id = uuid.uuid4().hex
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}
    if tool:
        item = {"type": "function_call", "call_id": f"call_{id}", "name": tool.removeprefix(OURS)}
        item |= {"namespace": "mcp__clew"} if tool.startswith(OURS) else {}
        item["arguments"] = json.dumps(arguments)
    usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
    yield {"type": "response.created", "response": {"id": f"resp_{id}"}}
    yield {"type": "response.output_item.done", "output_index": 0, "item": item | {"id": f"item_{id}"}}
    yield {"type": "response.completed", "response": {"id": f"resp_{id}", "usage": usage}}

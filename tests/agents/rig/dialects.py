"""One response, as the events that each provider's API would stream."""

import json
import time
from collections.abc import Callable, Iterator
from typing import Any

from rig.script import MARKER, Request

Events = Iterator[dict[str, Any] | str]
WORDS = f"{MARKER}words"


def anthropic_messages(request: Request) -> Events:
    number, call, written = request.number, request.call, request.cached // 2
    usage = {
        "input_tokens": request.input - request.cached - written,
        "cache_read_input_tokens": request.cached,
        "cache_creation_input_tokens": written,
        "output_tokens": 1,
    }
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": request.model}
    yield {
        "type": "message_start",
        "message": {**message, "content": [], "stop_reason": None, "usage": usage},
    }
    blocks: list[tuple[object, object]] = [
        ({"type": "text", "text": ""}, {"type": "text_delta", "text": WORDS})
    ]
    if call:
        use = {"type": "tool_use", "id": f"toolu_{number}", "name": call.tool, "input": {}}
        blocks.append((use, {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}))
    for index, (start, delta) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    ending = {"stop_reason": "tool_use" if call else "end_turn", "stop_sequence": None}
    yield {"type": "message_delta", "delta": ending, "usage": {"output_tokens": request.output}}
    yield {"type": "message_stop"}


def openai_responses(request: Request) -> Events:
    number, call = request.number, request.call
    yield {"type": "response.created", "response": {"id": f"resp_{number}"}}
    message = {
        "type": "message",
        "id": f"msg_{number}",
        "role": "assistant",
        "phase": "commentary" if call else "final_answer",
        "content": [{"type": "output_text", "text": WORDS}],
    }
    yield {"type": "response.output_item.done", "output_index": 0, "item": message}
    if call:
        namespace, _, name = call.tool.rpartition(".")
        item = {"name": name, "call_id": f"call_{number}"}
        if namespace:
            item["namespace"] = namespace
        if isinstance(call.arguments, str):
            item |= {"type": "custom_tool_call", "input": call.arguments}
        else:
            item |= {"type": "function_call", "arguments": json.dumps(call.arguments)}
        yield {"type": "response.output_item.done", "output_index": 1, "item": item}
    usage = {
        "input_tokens": request.input,
        "input_tokens_details": {"cached_tokens": request.cached},
        "output_tokens": request.output,
        "output_tokens_details": {"reasoning_tokens": request.reasoning},
        "total_tokens": request.input + request.output,
    }
    yield {"type": "response.completed", "response": {"id": f"resp_{number}", "usage": usage}}


def openai_chat(request: Request) -> Events:
    number, call = request.number, request.call
    chunk = {
        "id": f"chatcmpl-{number}",
        "object": "chat.completion.chunk",
        "created": int(time.time()),
        "model": request.model,
    }
    delta: dict[str, object] = {"role": "assistant", "content": WORDS}
    if call:
        function = {"name": call.tool, "arguments": json.dumps(call.arguments)}
        delta["tool_calls"] = [{"index": 0, "id": f"call_{number}", "type": "function", "function": function}]
    yield {**chunk, "choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    usage = {
        "prompt_tokens": request.input,
        "prompt_tokens_details": {"cached_tokens": request.cached},
        "completion_tokens": request.output,
        "completion_tokens_details": {"reasoning_tokens": request.reasoning},
        "total_tokens": request.input + request.output,
    }
    ending = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if call else "stop"}
    yield {**chunk, "choices": [ending], "usage": usage}
    yield "[DONE]"


def gemini(request: Request) -> Events:
    # Gemini parses the answer to an aside as JSON.
    parts: list[object] = [{"text": "{}" if request.asker == "aside" else WORDS}]
    if request.call:
        parts.append({"functionCall": {"name": request.call.tool, "args": request.call.arguments}})
    yield {
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP", "index": 0}],
        "modelVersion": request.model,
        "responseId": f"resp_{request.number}",
        "usageMetadata": {
            "promptTokenCount": request.input,
            "cachedContentTokenCount": request.cached,
            "candidatesTokenCount": request.output - request.reasoning,
            "thoughtsTokenCount": request.reasoning,
            "totalTokenCount": request.input + request.output,
        },
    }


# By the last word of a request's path.
BY_ROUTE: dict[str, Callable[[Request], Events]] = {
    "messages": anthropic_messages,
    "responses": openai_responses,
    "completions": openai_chat,
    "streamGenerateContent": gemini,
    "generateContent": gemini,
}

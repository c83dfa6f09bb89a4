"""One agent's request in every format, laid out as each format's specification has it."""

import json

SYSTEM, QUESTION = "Always serve kindly here.", "Where is order 7?"
ABOUT, PARAMETER = "Pays money back.", "The euros to pay."
ARGUMENTS, RESULT = {"query": "late parcels"}, {"notes": ['Say yes "now".'], "stock": 41}
PICTURE = "data:image/png;base64,AAAA"
SCHEMA = {"type": "object", "properties": {"amount": {"type": "number", "description": PARAMETER}}}
FUNCTION = {"name": "refund", "description": ABOUT, "parameters": SCHEMA}
CALL = {"name": "find", "arguments": json.dumps(ARGUMENTS)}

CHAT = {
    "model": "m",
    "messages": [
        {"role": "system", "content": SYSTEM},
        {
            "role": "user",
            "content": [
                {"type": "text", "text": QUESTION},
                {"type": "image_url", "image_url": {"url": PICTURE}},
            ],
        },
        {
            "role": "assistant",
            "content": None,
            "tool_calls": [{"id": "c1", "type": "function", "function": CALL}],
        },
        {"role": "tool", "tool_call_id": "c1", "content": json.dumps(RESULT)},
    ],
    "tools": [{"type": "function", "function": FUNCTION}],
}
RESPONSES = {
    "model": "m",
    "instructions": SYSTEM,
    "input": [
        {
            "role": "user",
            "content": [
                {"type": "input_text", "text": QUESTION},
                {"type": "input_image", "image_url": PICTURE},
            ],
        },
        {"type": "function_call", "call_id": "c1", **CALL},
        {"type": "function_call_output", "call_id": "c1", "output": json.dumps(RESULT)},
    ],
    "tools": [{"type": "function", **FUNCTION}],
}
_SOURCE = {"type": "base64", "media_type": "image/png", "data": "AAAA"}
ANTHROPIC = {
    "model": "m",
    "max_tokens": 20,
    "system": [{"type": "text", "text": SYSTEM}],
    "messages": [
        {
            "role": "user",
            "content": [{"type": "text", "text": QUESTION}, {"type": "image", "source": _SOURCE}],
        },
        {
            "role": "assistant",
            "content": [{"type": "tool_use", "id": "c1", "name": "find", "input": ARGUMENTS}],
        },
        {
            "role": "user",
            "content": [
                {"type": "tool_result", "tool_use_id": "c1", "content": json.dumps(RESULT)}
            ],
        },
    ],
    "tools": [{"name": "refund", "description": ABOUT, "input_schema": SCHEMA}],
}
_BLOB = {"type": "blob", "modality": "image", "mime_type": "image/png", "content": "AAAA"}
_ATTRIBUTES = {
    "gen_ai.operation.name": "chat",
    "gen_ai.system_instructions": json.dumps([{"type": "text", "content": SYSTEM}]),
    "gen_ai.input.messages": json.dumps(
        [
            {"role": "user", "parts": [{"type": "text", "content": QUESTION}, _BLOB]},
            {
                "role": "assistant",
                "parts": [
                    {"type": "tool_call", "id": "c1", "name": "find", "arguments": ARGUMENTS}
                ],
            },
            {
                "role": "tool",
                "parts": [{"type": "tool_call_response", "id": "c1", "response": RESULT}],
            },
        ]
    ),
    "gen_ai.tool.definitions": json.dumps([{"type": "function", **FUNCTION}]),
}
SPAN = {"name": "chat m", "context": {"span_id": "0x1"}, "attributes": _ATTRIBUTES}
OTLP_SPAN = {
    "spanId": "01",
    "attributes": [{"key": k, "value": {"stringValue": v}} for k, v in _ATTRIBUTES.items()],
}
SHAREGPT = {
    "system": SYSTEM,
    "conversations": [
        {"from": "human", "value": QUESTION},
        {"from": "function_call", "value": json.dumps({"name": "find", "arguments": ARGUMENTS})},
        {"from": "observation", "value": json.dumps(RESULT)},
        {"from": "gpt", "value": "The logged answer."},
    ],
    "tools": json.dumps([FUNCTION]),
}
ALPACA = {"instruction": SYSTEM, "input": QUESTION, "output": "The logged answer."}

AGENTS = {
    "chat": CHAT,
    "responses": RESPONSES,
    "anthropic": ANTHROPIC,
    "span": SPAN,
    "otlp": OTLP_SPAN,
    "sharegpt": SHAREGPT,
}

"""How many tokens a server reads in a request. Its tokenizer is unknown."""

import json
import re
from collections.abc import Mapping
from typing import Any

from butfor._core.logs.fields import fields_of, media_of
from butfor._core.logs.reading import conversation_of

_MOST_AN_IMAGE, _LIKELY_AN_IMAGE = 5000, 1000
"""Servers scale an image down and charge for its patches, not for its bytes."""
_BYTES_A_TOKEN_OF_A_FILE = 50
"""A page of a PDF, or ten seconds of sound, is about 50 to 100 kB and 1,000 to 2,000 tokens."""
_TOKENS_A_MESSAGE = 5
_TOKEN = re.compile(r" ?[A-Za-z]{1,8}|\d{1,3}| ?[!-/:-@\[-`{-~]{1,3}|\s+| ?[\x80-\u07ff]{1,2}|.")
"""About how byte-pair tokenizers divide text."""


def most_tokens(body: Mapping[str, Any]) -> int:
    """No token of text is shorter than a byte."""
    text = json.dumps(body, ensure_ascii=False, default=str)
    images = [media for media in media_of(conversation_of(body)) if media.kind == "image"]
    encoded = sum(len((image.url or "").partition(";base64,")[2]) for image in images)
    return len(text.encode(errors="replace")) - encoded + _MOST_AN_IMAGE * len(images)


def likely_tokens(body: Mapping[str, Any]) -> int:
    conversation = conversation_of(body)
    texts = [field.text for field in fields_of(conversation) if field.role != "tools"]
    texts += [json.dumps(tool.node.value, ensure_ascii=False) for tool in conversation.tools]
    media = sum(
        _LIKELY_AN_IMAGE
        if one.kind == "image"
        else max(_LIKELY_AN_IMAGE, len(one.url or "") // _BYTES_A_TOKEN_OF_A_FILE)
        for one in media_of(conversation)
    )
    words = sum(len(_TOKEN.findall(text)) for text in texts)
    return words + media + _TOKENS_A_MESSAGE * (len(conversation.turns) + 1)

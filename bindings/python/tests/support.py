import numpy as np

import maskwright as mw

TOKENS = [bytes([byte]) for byte in range(256)] + [b'{"', b'":', b"name", b"true", b'"}']
END = len(TOKENS)

PERSON = {
    "type": "object",
    "properties": {
        "name": {"type": "string"},
        "born": {"type": "string", "format": "date"},
        "role": {"enum": ["admin", "editor", "viewer"]},
        "score": {"type": "integer", "minimum": 0, "maximum": 100},
        "tags": {"type": "array", "items": {"type": "string"}, "minItems": 1},
    },
    "required": ["name", "born", "role", "score", "tags"],
    "additionalProperties": False,
}

WEATHER = {
    "type": "object",
    "properties": {"city": {"type": "string"}, "unit": {"enum": ["C", "F"]}},
    "required": ["city", "unit"],
    "additionalProperties": False,
}
TOOLS = [{"type": "function", "function": {"name": "weather", "parameters": WEATHER}}]


def allowed(row):
    bits = np.unpackbits(np.ascontiguousarray(row).view(np.uint8), bitorder="little")
    return np.flatnonzero(bits).tolist()


def row_of(matcher, size=300):
    mask = mw.allocate_mask(1, size)
    matcher.fill_mask(mask, 0)
    return mask[0].tolist()


def matcher_after(grammar, text):
    matcher = grammar.matcher()
    assert all(map(matcher.accept, grammar.compiler.vocabulary.tokenize(text.encode())))
    return matcher


def takes(grammar, text):
    matcher = grammar.matcher()
    return all(map(matcher.accept, text.encode())) and matcher.is_complete()

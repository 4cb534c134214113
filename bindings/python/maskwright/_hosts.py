"""What the adapters for inference hosts share."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ._errors import MatchError
from ._masks import as_array
from ._native import Compiler, Grammar, Matcher

# The first colon outside comments is that of `::=`.
_GBNF_START = re.compile(r"(?:(?:#|//)[^\r\n]*|[^:])*+::=")


def follow(matcher: Matcher, tokens: list[int]) -> bool:
    """Brings a matcher from wherever it is to `tokens`, or to a stop token among them.

    False if the grammar refuses one of them.
    """
    known = matcher.tokens()
    shared = len(known)
    if known != tokens[:shared]:
        pairs = enumerate(zip(known, tokens, strict=False))
        shared = next((index for index, (old, new) in pairs if old != new), len(tokens))
        matcher.rollback(len(known) - shared)
    rest = tokens[shared:]
    return advance(matcher, rest) == len(rest) or matcher.is_stopped()


def advance(matcher: Matcher, tokens: Sequence[int]) -> int:
    """Accepts tokens up to a stop token or the first that fails, and tells how many it took."""
    for count, token in enumerate(tokens):
        try:
            if matcher.is_stopped() or not matcher.accept(token):
                return count
        except (ValueError, MatchError):  # A draft may hold any id, and must not end the host.
            return count
    return len(tokens)


def accept_all(matcher: Matcher, tokens: Sequence[int]) -> bool:
    """Takes all of `tokens` or none. Those after a stop token are ignored."""
    count = advance(matcher, tokens)
    if count == len(tokens) or matcher.is_stopped():
        return True
    matcher.rollback(count)
    return False


def allow_only(tokens: Iterable[int], mask: Any, row: int) -> None:
    words = as_array(mask)[row].view(np.uint32)
    words[:] = 0
    for token in tokens:
        words[token >> 5] |= np.uint32(1 << (token & 31))


def fill_for_server(matcher: Matcher, stop_tokens: Iterable[int], mask: Any, row: int) -> None:
    """An exception here would end every request of the server.

    So a failed mask offers the stop tokens. The matcher then refuses the one that is sampled, and
    the server fails this request alone.
    """
    try:
        matcher.fill_mask(mask, row)
    except MatchError:
        allow_only(stop_tokens, mask, row)


def gbnf_or_lark(compiler: Compiler, text: str) -> Grammar:
    """Servers take both in one field. Only GBNF has `::=` after its first name."""
    return compiler.gbnf(text) if _GBNF_START.match(text) else compiler.lark(text)

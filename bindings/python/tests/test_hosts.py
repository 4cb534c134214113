"""The parts of the host adapters that need no host."""

import pytest

import maskwright as mw
from maskwright._hosts import accept_all, fill_for_server, follow, gbnf_or_lark
from support import END, allowed, takes


def test_a_matcher_follows_any_history(compiler):
    matcher = compiler.choice(["abc", "axe"]).matcher()
    for tokens in [[*b"ab"], [*b"axe"], [*b"a"], [], [*b"abc", END]]:
        assert follow(matcher, tokens)
        assert matcher.tokens() == tokens
    assert follow(matcher, [*b"abc", END, 0, 0])
    assert not follow(matcher, [*b"abe"])
    assert not follow(matcher, [97, 10**6])


def test_a_failed_mask_fails_only_the_next_token():
    vocabulary = mw.Vocabulary([b"a", b"<end>"], stop_tokens=[1])
    matcher, mask = mw.Compiler(vocabulary).regex("ab").matcher(), mw.allocate_mask(2, 2)
    assert accept_all(matcher, [0])
    fill_for_server(matcher, vocabulary.stop_tokens, mask, 1)
    assert allowed(mask[1]) == [1]
    assert not accept_all(matcher, [1])


@pytest.mark.parametrize(
    "text",
    [
        '\ufeff# Note: GBNF\r\nroot ::= "::="\r\n',
        'root # Note: GBNF\n  ::= "::="',
        '\ufeff// Not ::= GBNF\r\nstart: "::="\r\n',
    ],
)
def test_gbnf_is_told_from_lark_outside_comments(compiler, text):
    assert takes(gbnf_or_lark(compiler, text), "::=")

"""The parts of the host adapters that need no host."""

import maskwright as mw
from maskwright._hosts import accept_all, fill_for_server, follow
from support import END, allowed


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

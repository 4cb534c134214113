import json
import os
import random
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import numpy as np
import pytest

import maskwright as mw
from support import END, PERSON, allowed, matcher_after, row_of


@pytest.mark.parametrize("seed", range(10))
def test_a_random_walk_is_valid_within_its_budget(compiler, seed):
    choose = random.Random(seed).choice
    matcher = compiler.json_schema(PERSON).matcher(max_tokens=90)
    while not matcher.is_stopped():
        tokens = allowed(np.array(row_of(matcher), np.int32))
        assert tokens == [token for token in range(300) if matcher.allows(token)]
        assert matcher.accept(choose(tokens))
    assert len(matcher.tokens()) <= 90
    assert matcher.was_narrowed()
    checker = jsonschema.FormatChecker()
    jsonschema.validate(json.loads(matcher.output().text), PERSON, format_checker=checker)


def test_steps_can_be_checked_and_undone(compiler):
    matcher = compiler.json_schema({"const": [1]}, max_whitespace=0).matcher()
    start = row_of(matcher)
    assert matcher.forced_bytes().startswith(b"[1")
    assert matcher.validate([*b"[1}"]) == matcher.validate(np.array([*b"[1"])) == 2
    assert not matcher.accept(ord("x"))
    assert all(map(matcher.accept, np.array([*b"[1]"])))
    assert matcher.is_complete() and not matcher.is_stopped()
    copy = matcher.fork()
    assert matcher.accept(END) and matcher.is_stopped()
    matcher.rollback(4)
    assert row_of(matcher) == start
    assert copy.tokens() == [*b"[1]"]
    copy.reset()
    assert row_of(copy) == start


def test_a_matcher_may_have_its_own_stop_tokens(compiler):
    matcher = compiler.choice(["a"]).matcher(stop_tokens=[10])
    assert matcher.validate([97, END]) == 1
    assert matcher.validate([97, 10]) == 2


@pytest.mark.parametrize(
    "call",
    [
        lambda grammar: grammar.matcher(max_tokens=3),
        lambda grammar: grammar.matcher(max_tokens=-1),
        lambda grammar: grammar.matcher(stop_tokens=[300]),
        lambda grammar: grammar.matcher().accept(300),
        lambda grammar: grammar.matcher().accept(-1),
        lambda grammar: grammar.matcher().allows(2**64),
        lambda grammar: grammar.matcher().accept("a"),
        lambda grammar: grammar.matcher().validate(7),
        lambda grammar: grammar.matcher().rollback(1),
    ],
)
def test_every_refusal_is_a_value_error(compiler, call):
    with pytest.raises(ValueError):
        call(compiler.json_schema(PERSON))


def test_a_vocabulary_that_cannot_go_on_is_an_error():
    matcher = mw.Compiler(mw.Vocabulary([b"a"])).regex("ab").matcher()
    matcher.accept(0)
    with pytest.raises(mw.MatchError):
        row_of(matcher)


def batch(compiler):
    grammar, text = compiler.json_schema(PERSON), '{"name":"Ann","born":"2000-02-29","role":"admin"'
    return [matcher_after(grammar, text[:length]) for length in range(len(text))]


@pytest.mark.parametrize("layout", [np.s_[:, :], np.s_[::2, :], np.s_[::-1, :]])
@pytest.mark.parametrize("size", [300, 400])
def test_a_batch_equals_its_rows(compiler, layout, size):
    matchers = batch(compiler)
    mask = mw.allocate_mask(100, size)[layout]
    compiler.fill_masks(matchers, mask)
    assert mask[: len(matchers)].tolist() == [row_of(matcher, size) for matcher in matchers]
    assert (mask[len(matchers) :] == -1).all()


@pytest.mark.parametrize("size", [3, 100])
def test_a_row_that_fails_leaves_no_other_stale(size):
    compiler = mw.Compiler(mw.Vocabulary([b"a", b"b", b"c"]))
    matchers = [compiler.regex(letter).matcher() for letter in "axc"]
    mask = mw.allocate_mask(3, size)
    with pytest.raises(mw.MatchError):
        compiler.fill_masks(matchers, mask)
    assert [allowed(row) for row in mask] == [[0], [], [2]]


def test_a_bad_batch_is_refused(compiler):
    first, second, *_ = batch(compiler)
    for matchers, rows in [([first, first], 2), ([first, second], 1), ([first, None], 2)]:
        with pytest.raises(ValueError):
            compiler.fill_masks(matchers, mw.allocate_mask(rows, 300))


def test_matchers_move_between_threads(compiler):
    with ThreadPoolExecutor(4) as pool:
        matchers = pool.submit(batch, compiler).result()
        assert list(pool.map(row_of, matchers)) == [row_of(matcher) for matcher in matchers]


def test_another_thread_runs_during_a_compile(vocabulary):
    limits = mw.Limits(compile_work=2**62, automaton_states=2**31)
    compiler, cancel = mw.Compiler(vocabulary, limits=limits), mw.Cancel()
    threading.Timer(0.05, cancel.cancel).start()
    with pytest.raises(mw.CompileError) as refusal:
        compiler.with_cancel(cancel).json_schema({"type": "string", "pattern": "^[ab]*a[ab]{21}$"})
    assert refusal.value.kind == "cancelled"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_compiler_works_after_fork(compiler):
    def masks():
        mask = mw.allocate_mask(50, 300)
        compiler.fill_masks(batch(compiler), mask)
        return mask.tolist()

    expected = masks()  # This starts the compiler's threads.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child = os.fork()
    if child == 0:
        try:
            compiler.json_schema({"format": "email"}).prepare()
            os._exit(0 if masks() == expected else 1)
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0

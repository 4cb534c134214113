"""The engines behind one interface, each through its fastest public calls."""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from importlib.metadata import version
from typing import Any, NamedTuple, Protocol
from unittest.mock import MagicMock

import glrmask
import llguidance
import numpy as np
import tvm_ffi

import maskwright

from .cases import SIZE, SPLIT_PATTERN, STOP_TOKEN, Case, Llama3

# XGrammar imports these two, and fills masks without them: it takes any DLPack array.
sys.modules["torch"] = sys.modules["transformers"] = MagicMock(Tensor=type("Tensor", (), {}))
xgrammar = import_module("xgrammar")

MASK = np.zeros((1, SIZE // 32), dtype=np.int32)


class Sequence(NamedTuple):
    fill: Callable[[], object]  # writes MASK
    accept: Callable[[int], bool]
    is_complete: Callable[[], bool]


class Engine(Protocol):
    def sequences(self, case: Case) -> Iterator[Sequence]:
        """Compiles the case, or raises. Then gives fresh sequences, one in use at a time."""


class Maskwright:
    def __init__(self, llama3: Llama3, prepare: bool = False, **options: Any) -> None:
        vocabulary = maskwright.Vocabulary.load(llama3.path, stop_tokens=[STOP_TOKEN])
        self.compiler = maskwright.Compiler(vocabulary, threads=1)
        self.prepare = prepare
        self.options = {"json_schema": options, "tools": {"format": "hermes"}}

    def sequences(self, case: Case) -> Iterator[Sequence]:
        grammar = getattr(self.compiler, case.kind)(case.source, **self.options.get(case.kind, {}))
        if self.prepare:
            grammar.prepare()
        while True:
            matcher = grammar.matcher()
            yield Sequence(partial(matcher.fill_mask, MASK, 0), matcher.accept, matcher.is_complete)


class Llguidance:
    def __init__(self, llama3: Llama3) -> None:
        self.tokenizer = llguidance.LLTokenizer.from_tiktoken(  # type: ignore[attr-defined]
            encoder=llama3.ranks,
            special_tokens={f"<|{token}|>": token for token in range(len(llama3.ranks), SIZE)},
            pattern=SPLIT_PATTERN,
            eos_token=STOP_TOKEN,
        )
        self.row = MASK.ctypes.data, MASK.nbytes

    def sequences(self, case: Case) -> Iterator[Sequence]:
        grammar = case.for_llguidance or llguidance.grammar_from(case.kind, case.source)  # type: ignore[arg-type]
        while True:
            matcher = llguidance.LLMatcher(self.tokenizer, grammar, log_level=0)
            if matcher.is_error():
                raise ValueError(matcher.get_error())
            fill = partial(matcher.unsafe_compute_mask_ptr, *self.row)
            # Unlike a copy, a reset lets later texts gain from the lexer states of earlier ones.
            while True:
                yield Sequence(fill, matcher.consume_token, matcher.is_accepting)
                if not matcher.reset():
                    break


class Glrmask:
    def __init__(self, llama3: Llama3) -> None:
        self.vocabulary = glrmask.Vocab.from_id_to_bytes(dict(enumerate(llama3.ranks)))
        self.row = MASK[0]
        # It indexes the vocabulary during its first compile, which the method times apart.
        glrmask.Grammar.from_json_schema('{"type":"string"}').compile(self.vocabulary)

    def sequences(self, case: Case) -> Iterator[Sequence]:
        constraint = glrmask.Grammar.from_json_schema(case.source).compile(self.vocabulary)
        while True:
            state = constraint.start()
            yield Sequence(
                partial(state.fill_mask, self.row), state.commit_token, state.is_accepting
            )


class Xgrammar:
    def __init__(self, llama3: Llama3, dynamic: bool) -> None:
        # An empty token is a special one.
        tokens = [*llama3.ranks, *[b""] * (SIZE - len(llama3.ranks))]
        info = xgrammar.TokenizerInfo(tokens, vocab_size=SIZE, stop_token_ids=[STOP_TOKEN])
        self.compiler = xgrammar.GrammarCompiler(
            info, max_threads=1, enable_dynamic_compilation=dynamic
        )
        self.mask = tvm_ffi.from_dlpack(MASK)

    def sequences(self, case: Case) -> Iterator[Sequence]:
        if case.for_xgrammar:
            grammar = self.compiler.compile_structural_tag(case.for_xgrammar)
        else:
            grammar = self.compiler.compile_json_schema(case.source, strict_mode=False)
        while True:
            matcher = xgrammar.GrammarMatcher(grammar)
            fill = partial(matcher.fill_next_token_bitmask, self.mask)
            yield Sequence(fill, matcher.accept_token, matcher.is_completed)


COLD = "maskwright"
PREPARED = "maskwright after `prepare()`"
ANY_ORDER = "maskwright, keys in any order"
LLGUIDANCE = f"llguidance {version('llguidance')}"
GLRMASK = f"GLRMask {version('glrmask')}"
XGRAMMAR = f"XGrammar {version('xgrammar')}"
XGRAMMAR_DYNAMIC = f"{XGRAMMAR}, dynamic"

ENGINES: dict[str, Callable[[Llama3], Engine]] = {
    COLD: Maskwright,
    PREPARED: partial(Maskwright, prepare=True),
    ANY_ORDER: partial(Maskwright, key_order="any"),
    LLGUIDANCE: Llguidance,
    GLRMASK: Glrmask,
    XGRAMMAR_DYNAMIC: partial(Xgrammar, dynamic=True),
    XGRAMMAR: partial(Xgrammar, dynamic=False),
}

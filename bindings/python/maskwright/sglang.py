"""SGLang's grammar backend on maskwright. `--grammar-backend maskwright` chooses it."""

import dataclasses
from collections.abc import Callable, Iterable
from typing import Any

import torch
from sglang.srt.constrained.base_grammar_backend import (
    BaseGrammarBackend,
    BaseGrammarObject,
    GrammarStats,
    InvalidGrammarObject,
)
from sglang.srt.constrained.reasoner_grammar_backend import ReasonerGrammarBackend
from sglang.srt.constrained.torch_ops.token_filter_torch_ops import set_token_filter_torch
from sglang.srt.parser.reasoning_parser import ReasoningParser
from sglang.srt.runtime_context import get_serving
from sglang.srt.utils.device import is_pin_memory_available

from ._hosts import accept_all, fill_for_server, gbnf_or_lark
from ._masks import apply_mask
from ._native import Compiler, Grammar, Vocabulary


class _Masks:
    """SGLang asks both a grammar and its backend for these."""

    @staticmethod
    def allocate_vocab_mask(vocab_size: int, batch_size: int, device: Any) -> torch.Tensor:
        shape = batch_size, (vocab_size + 31) // 32
        return torch.full(shape, -1, dtype=torch.int32, pin_memory=is_pin_memory_available())

    @staticmethod
    def reset_vocab_mask(vocab_mask: torch.Tensor) -> None:
        vocab_mask.fill_(-1)

    @staticmethod
    def move_vocab_mask(vocab_mask: torch.Tensor, device: Any) -> torch.Tensor:
        return vocab_mask.to(device, non_blocking=True)

    @staticmethod
    def apply_vocab_mask(logits: torch.Tensor, vocab_mask: torch.Tensor) -> None:
        if logits.is_cuda and not torch.version.hip:
            from sglang.kernels.ops.grammar.bitmask_ops import apply_token_bitmask_inplace_triton

            apply_token_bitmask_inplace_triton(logits, vocab_mask)
        else:
            apply_mask(logits, vocab_mask)


class RequestGrammar(_Masks, BaseGrammarObject):  # type: ignore[misc]
    """One request's matcher."""

    def __init__(self, grammar: Grammar, stats: Any) -> None:
        super().__init__()
        self.grammar_stats = stats
        self.current_token: int | None = None
        self._grammar = grammar
        self._matcher = grammar.matcher()
        self._stop_tokens = grammar.compiler.vocabulary.stop_tokens

    def accept_token(self, token: int) -> None:
        if not self.is_terminated() and not self.try_accept_tokens([token]):
            raise ValueError(f"the grammar does not allow token {token} here")

    def try_accept_tokens(self, tokens: list[int]) -> bool:
        if self.is_terminated() or not accept_all(self._matcher, tokens):
            return False
        if tokens:
            self.current_token = tokens[-1]
        return True

    def rollback(self, k: int) -> None:
        self._matcher.rollback(k)

    def is_terminated(self) -> bool:
        return self._matcher.is_stopped()

    def fill_vocab_mask(self, vocab_mask: Any, idx: int) -> None:
        fill_for_server(self._matcher, self._stop_tokens, vocab_mask, idx)

    @staticmethod
    def fill_vocab_mask_batched(entries: list[Any], vocab_mask: torch.Tensor) -> None:
        array = vocab_mask.numpy()  # Each step has a new tensor, and one view serves all its rows.
        for row, grammar in entries:
            grammar.fill_vocab_mask(array if type(grammar) is RequestGrammar else vocab_mask, row)

    def copy(self) -> "RequestGrammar":
        stats = dataclasses.replace(self.grammar_stats, is_cache_hit=True, tree_traversal_time=[])
        return RequestGrammar(self._grammar, stats)

    def memory_size_bytes(self) -> int:
        return self._grammar.memory_bytes


class Backend(_Masks, BaseGrammarBackend):  # type: ignore[misc]
    """One scheduler's compiler."""

    is_support_token_filter = True
    set_token_filter = staticmethod(set_token_filter_torch)

    def __init__(self, vocabulary: Vocabulary, max_whitespace: int | None = None) -> None:
        super().__init__()
        self._compiler = Compiler(vocabulary, threads=1)
        self._spacing: dict[str, Any] = {}
        if max_whitespace is not None:
            self._spacing["max_whitespace"] = max_whitespace

    def dispatch_json(self, key_string: str) -> Any:
        schema = "{}" if key_string == "$$ANY$$" else key_string
        return _dispatch("json", lambda: self._compiler.json_schema(schema, **self._spacing))

    def dispatch_regex(self, key_string: str) -> Any:
        return _dispatch("regex", lambda: self._compiler.regex(key_string))

    def dispatch_ebnf(self, key_string: str) -> Any:
        return _dispatch("ebnf", lambda: gbnf_or_lark(self._compiler, key_string))

    def dispatch_structural_tag(self, key_string: str) -> Any:
        return _dispatch(
            "structural_tag", lambda: self._compiler.structural_tag(key_string, **self._spacing)
        )

    def reset(self) -> None:
        super().reset()
        self._compiler = Compiler(self._compiler.vocabulary, threads=1)


def _dispatch(kind: str, compile: Callable[[], Grammar]) -> Any:
    try:
        grammar = compile()
    except ValueError as error:
        return InvalidGrammarObject(str(error))
    grammar.prepare()  # This is a compile thread, and masks are filled on the scheduler's.
    return RequestGrammar(grammar, GrammarStats(dispatch_type=kind))


def create_backend(
    server_args: Any, tokenizer: Any, vocab_size: int, eos_token_ids: Iterable[int] | None
) -> Any:
    """The backend, in the reasoning wrapper that SGLang gives only to its own backends."""
    serving = get_serving()
    stop_tokens = list(eos_token_ids or ()) or None
    vocabulary = Vocabulary.from_transformers(tokenizer, stop_tokens=stop_tokens, size=vocab_size)
    is_compact = serving.constrained_json_disable_any_whitespace
    backend = Backend(vocabulary, 0 if is_compact else serving.constrained_json_max_whitespace_cnt)
    if not serving.reasoning_parser:
        return backend
    parser = ReasoningParser(serving.reasoning_parser, stream_reasoning=False, tokenizer=tokenizer)
    if not parser.detector.get_think_end_token_ids(tokenizer):
        return backend
    return ReasonerGrammarBackend(backend, parser, tokenizer, serving.enable_strict_thinking)

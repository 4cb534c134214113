"""Constrained decoding for transformers' `generate`."""

import inspect
import weakref
from typing import Any

import torch
import transformers

from ._hosts import allow_only, follow
from ._masks import allocate_mask, apply_mask
from ._native import Grammar, Matcher

__all__ = ["LogitsProcessor"]

_GENERATE = inspect.unwrap(transformers.GenerationMixin.generate).__code__


class LogitsProcessor(transformers.LogitsProcessor):  # type: ignore[misc]
    """Keeps every row of a `generate` call inside a grammar.

    It serves batches, sampling, beam search and assisted decoding, and any number of calls, one at
    a time. Give `max_tokens` the value of `max_new_tokens`, and every output is complete.
    """

    supports_continuous_batching = False

    def __init__(self, grammar: Grammar, max_tokens: int | None = None) -> None:
        if not isinstance(grammar, Grammar):
            raise ValueError(f"grammar must be a Grammar, not {type(grammar).__name__}")
        self._compiler = grammar.compiler
        self._vocabulary = grammar.compiler.vocabulary
        if not self._vocabulary.stop_tokens:
            raise ValueError("the vocabulary has no stop token, so generate could not end")
        self._start = grammar.matcher(max_tokens)
        self._call: weakref.ref[Any] | None = None
        self._prompts = torch.empty(0, 0)
        self._width = self._length = 0
        self._matchers: list[Matcher] = []
        self._mask = allocate_mask(0, 0)

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        call = _generate_call()
        if self._is_new(call, input_ids):
            self._call = None if call is None else weakref.ref(call)
            self._prompts, self._width = input_ids.clone(), scores.shape[-1]
            self._matchers = [self._start.fork() for _ in range(len(input_ids))]
            self._mask = allocate_mask(len(input_ids), self._vocabulary.size)
        elif scores.shape[-1] != self._width or not self._has_prompts(input_ids):
            raise ValueError("an assistant model must have the main model's tokenizer")
        self._length = input_ids.shape[1]

        # Beams change rows and drafts are taken back, so each matcher goes where its row now is.
        outputs = input_ids[:, self._prompts.shape[1] :].tolist()
        is_alive = list(map(follow, self._matchers, outputs))
        self._compiler.fill_masks(self._matchers, self._mask)
        for row in range(len(outputs)):
            if not is_alive[row]:  # A bad draft or a lost beam, which generate will drop.
                allow_only(self._vocabulary.stop_tokens, self._mask, row)
        scores = scores.clone(memory_format=torch.contiguous_format)
        apply_mask(scores, self._mask)
        return scores

    def _is_new(self, call: object, input_ids: torch.Tensor) -> bool:
        if call is not None:
            return self._call is None or self._call() is not call
        return input_ids.shape[1] > self._length + 1 or not self._has_prompts(input_ids)

    def _has_prompts(self, input_ids: torch.Tensor) -> bool:
        start = input_ids[:, : self._prompts.shape[1]]
        return bool(torch.equal(start, self._prompts.to(start)))


def _generate_call() -> object:
    """An object that belongs to the outermost running `generate`, if there is one.

    A processor is not told when a call begins, and the ids cannot tell: a new prompt may be the old
    one and one more token. Each call makes its own copy of the generation config.
    """
    frame, outermost = inspect.currentframe(), None
    while frame := frame and frame.f_back:
        if frame.f_code is _GENERATE:
            outermost = frame
    return outermost and outermost.f_locals.get("generation_config")

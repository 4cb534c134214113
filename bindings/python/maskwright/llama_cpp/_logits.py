"""A model's vocabulary, and masking its logits."""

from typing import Any

import llama_cpp
import numpy as np
from numpy.typing import NDArray

from .._hosts import allow_only, fill_for_server, follow
from .._masks import allocate_mask, apply_mask
from .._native import Grammar, Vocabulary

Scores = NDArray[np.float32]


def load_vocabulary(llama: Any) -> Vocabulary:
    """The vocabulary of a `llama_cpp.Llama`, with the tokens at which llama.cpp stops."""
    vocab, size = llama_cpp.llama_model_get_vocab(llama.model), llama.n_vocab()
    stop_tokens = [token for token in range(size) if llama_cpp.llama_vocab_is_eog(vocab, token)]
    return Vocabulary.load(llama.model_path, stop_tokens, size)


def masked(scores: Scores, mask: NDArray[np.int32]) -> Scores:
    scores = np.array(scores)  # They come as a strided view into llama.cpp's records.
    apply_mask(scores, mask)
    return scores


class LogitsProcessor:
    """Keeps a completion inside a grammar. It serves any number of calls, one at a time.

    Give `max_tokens` the value that the call gets, and the output is complete.
    """

    def __init__(self, grammar: Grammar, max_tokens: int | None = None) -> None:
        if not isinstance(grammar, Grammar):
            raise ValueError(f"grammar must be a Grammar, not {type(grammar).__name__}")
        vocabulary = grammar.compiler.vocabulary
        self._stop_tokens = vocabulary.stop_tokens
        self._matcher = grammar.matcher(max_tokens)
        self._mask = allocate_mask(1, vocabulary.size)
        self._seen: list[int] | None = None
        self._prompt_length = 0

    def __call__(self, input_ids: NDArray[np.intc], scores: Scores) -> Scores:
        tokens = input_ids.tolist()
        if tokens[:-1] != self._seen:
            self._prompt_length = len(tokens)
        self._seen = tokens
        # This runs in a C callback, where an exception is dropped and the step goes unmasked.
        if follow(self._matcher, tokens[self._prompt_length :]):
            fill_for_server(self._matcher, self._stop_tokens, self._mask, 0)
        else:
            allow_only(self._stop_tokens, self._mask, 0)
        return masked(scores, self._mask)

"""vLLM's structured outputs on maskwright. `MASKWRIGHT_VLLM=1` switches it on."""

import functools
import json
from typing import Any

from vllm.exceptions import VLLMValidationError
from vllm.sampling_params import SamplingParams
from vllm.v1.structured_output import StructuredOutputManager
from vllm.v1.structured_output.backend_types import (
    StructuredOutputBackend,
    StructuredOutputGrammar,
    StructuredOutputOptions,
)
from vllm.v1.structured_output.request import get_structured_output_key

from ._hosts import accept_all, advance, fill_for_server, gbnf_or_lark
from ._native import Compiler, Grammar, Vocabulary

_NAME = "maskwright"


class RequestGrammar(StructuredOutputGrammar):  # type: ignore[misc]
    """One request's matcher."""

    def __init__(self, grammar: Grammar, stop_tokens: list[int]) -> None:
        self._stop_tokens = stop_tokens
        self._matcher = grammar.matcher(stop_tokens=stop_tokens)

    def accept_tokens(self, request_id: str, tokens: list[int]) -> bool:
        return accept_all(self._matcher, tokens)

    def validate_tokens(self, tokens: list[int]) -> list[int]:
        count = advance(self._matcher, tokens)
        self._matcher.rollback(count)
        return tokens[:count]

    def rollback(self, num_tokens: int) -> None:
        self._matcher.rollback(num_tokens)

    def fill_bitmask(self, bitmask: Any, batch_index: int) -> None:
        fill_for_server(self._matcher, self._stop_tokens, bitmask, batch_index)

    def is_terminated(self) -> bool:
        return self._matcher.is_stopped()

    def reset(self) -> None:
        self._matcher.reset()


class Backend(StructuredOutputBackend):  # type: ignore[misc]
    """One engine's compiler."""

    def __init__(self, vllm_config: Any, tokenizer: Any, vocab_size: int) -> None:
        super().__init__(vllm_config, tokenizer, vocab_size)
        self._compiler = _compiler(tokenizer, vocab_size)

    def compile_grammar(
        self, request_type: Any, grammar_spec: str, stop_token_ids: set[int] | None = None
    ) -> RequestGrammar:
        config = self.vllm_config.structured_outputs_config
        grammar = _compile(self._compiler, config, request_type, grammar_spec)
        grammar.prepare()  # This is a compile thread, and masks are filled on the scheduler's.
        return RequestGrammar(grammar, [*(stop_token_ids or self._compiler.vocabulary.stop_tokens)])

    def destroy(self) -> None:
        _compiler.cache_clear()


def install() -> None:
    """Replaces the two methods that choose among vLLM's own backends: it has no registry."""
    StructuredOutputManager._get_backend = _get_backend
    SamplingParams._validate_structured_outputs = _validate


def _get_backend(manager: Any, backend_name: str) -> Any:
    if _NAME not in manager.backends:
        size = manager.vllm_config.model_config.get_vocab_size()
        manager.backends[_NAME] = Backend(manager.vllm_config, manager.tokenizer, size)
    return manager.backends[_NAME]


def _validate(params: Any, model_config: Any, config: Any, tokenizer: Any) -> None:
    """Compiles in the frontend too, so that a refusal reaches the client as a bad request."""
    if config is None or params.structured_outputs is None:
        return
    if tokenizer is None or model_config.is_diffusion:
        raise VLLMValidationError("structured outputs need a tokenizer and a left-to-right model")
    try:
        compiler = _compiler(tokenizer, model_config.get_vocab_size())
        _compile(compiler, config, *get_structured_output_key(params.structured_outputs))
    except ValueError as error:
        raise VLLMValidationError(str(error)) from error
    params.structured_outputs._backend = _NAME


@functools.cache
def _compiler(tokenizer: Any, size: int) -> Compiler:
    # vLLM's wrapper for Mistral models holds the tokenizer that knows its file.
    tokenizer = getattr(tokenizer, "transformers_tokenizer", tokenizer)
    return Compiler(Vocabulary.from_transformers(tokenizer, size=size), threads=1)


def _compile(compiler: Compiler, config: Any, kind: Any, source: str) -> Grammar:
    spacing: dict[str, Any] = {"max_whitespace": 0} if config.disable_any_whitespace else {}
    options: dict[str, Any] = {**spacing, "extra_keys": not config.disable_additional_properties}
    match kind:
        case StructuredOutputOptions.JSON:
            return compiler.json_schema(source, **options)
        case StructuredOutputOptions.JSON_OBJECT:
            return compiler.json_schema('{"type":"object"}', **spacing)
        case StructuredOutputOptions.REGEX:
            return compiler.regex(source)
        case StructuredOutputOptions.CHOICE:
            return compiler.choice(json.loads(source))
        case StructuredOutputOptions.GRAMMAR:
            return gbnf_or_lark(compiler, source)
        case StructuredOutputOptions.STRUCTURAL_TAG:
            return compiler.structural_tag(source, **options)
    raise ValueError(f"maskwright does not know the constraint kind {kind}")

"""Vocabularies from transformers' objects and from the Hugging Face Hub."""

from pathlib import Path
from typing import Any

from ._native import Vocabulary

_TOKENIZER_FILES = [
    "tokenizer.json",
    "tokenizer.model",
    "tekken.json",
    "*.tiktoken",
    "tiktoken.model",
    "spiece.model",
    "*.model.v*",
    "tokenizer_config.json",
    "added_tokens.json",
    "special_tokens_map.json",
    "config.json",
    "generation_config.json",
]


def from_pretrained(name: str | Path, revision: str | None) -> Vocabulary:
    if not isinstance(name, str) or Path(name).exists():
        return Vocabulary.load(name)
    from huggingface_hub import snapshot_download

    folder = snapshot_download(name, revision=revision, allow_patterns=_TOKENIZER_FILES)
    return Vocabulary.load(folder)


def from_transformers(
    tokenizer: Any, model: Any, stop_tokens: list[int] | None, size: int | None
) -> Vocabulary:
    if model is not None and not hasattr(model, "config"):
        raise ValueError(f"model must be a transformers model, not {type(model).__name__}")
    if size is None and model is not None:
        size = _logit_width(model)
    vocabulary = _read(tokenizer)
    if stop_tokens is None:
        holders = [getattr(model, "generation_config", None), getattr(model, "config", None)]
        named = {token for holder in holders for token in _end_tokens(holder)}
        stop_tokens = [*(named or vocabulary.stop_tokens), *_end_tokens(tokenizer)]
    if size is None:
        size = vocabulary.size
    if size == vocabulary.size and {*stop_tokens} == {*vocabulary.stop_tokens}:
        return vocabulary
    # A tokenizer may have more ids than the model has logits, as Gemma 3's does.
    texts = [vocabulary.text(token) or b"" for token in range(min(size, vocabulary.size))]
    special = {name: token for name, token in vocabulary.special_tokens.items() if token < size}
    return Vocabulary(texts, special, stop_tokens, size)


def _read(tokenizer: Any) -> Vocabulary:
    if hasattr(tokenizer, "backend_tokenizer"):
        return Vocabulary.from_bytes(tokenizer.backend_tokenizer.to_str().encode())
    source = getattr(tokenizer, "vocab_file", None) or getattr(tokenizer, "name_or_path", None)
    if not source:
        raise ValueError(f"{type(tokenizer).__name__} is not a transformers tokenizer")
    return from_pretrained(source, None)


def _logit_width(model: Any) -> int:
    head = model.get_output_embeddings()
    return int(getattr(head, "out_features", None) or model.config.get_text_config().vocab_size)


def _end_tokens(holder: Any) -> list[int]:
    tokens = getattr(holder, "eos_token_id", None)
    return [tokens] if isinstance(tokens, int) else list(tokens or ())

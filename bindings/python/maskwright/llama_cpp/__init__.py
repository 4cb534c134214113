"""Constrained decoding for llama-cpp-python. `python -m maskwright.llama_cpp` runs its server."""

from ._chat import ChatHandler
from ._logits import LogitsProcessor, load_vocabulary

__all__ = ["ChatHandler", "LogitsProcessor", "load_vocabulary"]

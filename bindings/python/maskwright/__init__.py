"""Compiles a JSON Schema, tools, a regex or a grammar into the tokens a model may emit next.

The adapters for inference hosts are modules of their own: `maskwright.transformers`,
`maskwright.llama_cpp`, `maskwright.sglang` and `maskwright.vllm`.
"""

from ._errors import CompileError, Diagnostic, MatchError
from ._masks import allocate_mask, apply_mask
from ._native import Cancel, Compiler, Grammar, Limits, Matcher, Vocabulary, __version__
from ._output import Output, ToolCall

__all__ = [
    "Cancel",
    "CompileError",
    "Compiler",
    "Diagnostic",
    "Grammar",
    "Limits",
    "MatchError",
    "Matcher",
    "Output",
    "ToolCall",
    "Vocabulary",
    "__version__",
    "allocate_mask",
    "apply_mask",
]

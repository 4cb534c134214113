import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self, TypeAlias, TypedDict, Unpack, final, type_check_only

from ._errors import Diagnostic
from ._masks import Array
from ._output import Output

__all__ = [
    "Cancel",
    "Compiler",
    "Grammar",
    "Limits",
    "Matcher",
    "Vocabulary",
    "__version__",
    "apply_mask",
]
__version__: str

# JSON text, a value that stands for JSON, or a pydantic model.
_Source: TypeAlias = object
_KeyOrder: TypeAlias = Literal["ordered", "any"]
_Profile: TypeAlias = Literal["subset", "openai", "anthropic", "mcp"]

@type_check_only
class _JsonOptions(TypedDict, total=False):
    key_order: _KeyOrder
    max_whitespace: int
    extra_keys: bool
    profile: _Profile | None
    relax: bool
    documents: Mapping[str, _Source] | None

@final
class Vocabulary:
    def __new__(
        cls,
        tokens: Sequence[bytes],
        special_tokens: Mapping[str, int] | None = None,
        stop_tokens: Sequence[int] | None = None,
        size: int | None = None,
    ) -> Self: ...
    @staticmethod
    def load(
        path: str | os.PathLike[str],
        stop_tokens: Sequence[int] | None = None,
        size: int | None = None,
        *,
        special_tokens: Mapping[str, int] | None = None,
    ) -> Vocabulary: ...
    @staticmethod
    def from_bytes(
        content: bytes,
        stop_tokens: Sequence[int] | None = None,
        size: int | None = None,
        *,
        special_tokens: Mapping[str, int] | None = None,
    ) -> Vocabulary: ...
    @staticmethod
    def from_transformers(
        tokenizer: Any,
        model: Any = None,
        *,
        stop_tokens: Sequence[int] | None = None,
        size: int | None = None,
    ) -> Vocabulary: ...
    @staticmethod
    def from_pretrained(
        name: str | os.PathLike[str], *, revision: str | None = None
    ) -> Vocabulary: ...
    @property
    def size(self) -> int: ...
    @property
    def stop_tokens(self) -> list[int]: ...
    @property
    def special_tokens(self) -> dict[str, int]: ...
    def text(self, token: int) -> bytes | None: ...
    def token_bytes(self, token: int) -> bytes: ...
    def tokenize(self, text: bytes) -> list[int] | None: ...

@final
class Limits:
    def __new__(
        cls,
        *,
        source_bytes: int | None = None,
        depth: int | None = None,
        automaton_states: int | None = None,
        alternatives: int | None = None,
        compile_work: int | None = None,
        step_work: int | None = None,
    ) -> Self: ...
    @property
    def source_bytes(self) -> int: ...
    @property
    def depth(self) -> int: ...
    @property
    def automaton_states(self) -> int: ...
    @property
    def alternatives(self) -> int: ...
    @property
    def compile_work(self) -> int: ...
    @property
    def step_work(self) -> int: ...

@final
class Cancel:
    def __new__(cls) -> Self: ...
    def cancel(self) -> None: ...
    def is_cancelled(self) -> bool: ...

@final
class Compiler:
    def __new__(
        cls,
        vocabulary: Vocabulary,
        threads: int | None = None,
        cache_bytes: int | None = None,
        *,
        limits: Limits | None = None,
    ) -> Self: ...
    def with_cancel(self, cancel: Cancel) -> Compiler: ...
    def json_schema(
        self,
        schema: _Source,
        key_order: _KeyOrder = "ordered",
        max_whitespace: int = 40,
        extra_keys: bool = True,
        profile: _Profile | None = None,
        *,
        relax: bool = False,
        documents: Mapping[str, _Source] | None = None,
    ) -> Grammar: ...
    def tools(
        self,
        tools: _Source,
        format: str = "json",
        tool_choice: _Source = "auto",
        parallel: bool = True,
        *,
        reasoning: str = "none",
        **options: Unpack[_JsonOptions],
    ) -> Grammar: ...
    def request(
        self,
        body: _Source,
        format: str = "json",
        *,
        reasoning: str = "none",
        **options: Unpack[_JsonOptions],
    ) -> Grammar: ...
    def structural_tag(self, tag: _Source, **options: Unpack[_JsonOptions]) -> Grammar: ...
    def regex(self, pattern: str | bytes) -> Grammar: ...
    def choice(self, options: Sequence[str]) -> Grammar: ...
    def gbnf(self, text: str | bytes) -> Grammar: ...
    def lark(self, text: str | bytes) -> Grammar: ...
    def fill_masks(self, matchers: Sequence[Matcher], mask: Array) -> None: ...
    def cache_stats(self) -> dict[str, int]: ...
    @property
    def vocabulary(self) -> Vocabulary: ...

@final
class Grammar:
    def matcher(
        self, max_tokens: int | None = None, stop_tokens: Sequence[int] | None = None
    ) -> Matcher: ...
    def prepare(self) -> None: ...
    @property
    def warnings(self) -> list[Diagnostic]: ...
    @property
    def relaxed(self) -> list[Diagnostic]: ...
    @property
    def memory_bytes(self) -> int: ...
    @property
    def compiler(self) -> Compiler: ...

@final
class Matcher:
    def fill_mask(self, mask: Array, row: int = 0) -> None: ...
    def accept(self, token: int) -> bool: ...
    def allows(self, token: int) -> bool: ...
    def validate(self, tokens: Sequence[int]) -> int: ...
    def rollback(self, n: int) -> None: ...
    def fork(self) -> Matcher: ...
    def reset(self) -> None: ...
    def forced_bytes(self) -> bytes: ...
    def expected_bytes(self) -> bytes: ...
    def is_complete(self) -> bool: ...
    def is_stopped(self) -> bool: ...
    def was_narrowed(self) -> bool: ...
    def tokens(self) -> list[int]: ...
    def output(self) -> Output: ...

def apply_mask(logits: Any, mask: Any, is_bfloat16: bool) -> None: ...

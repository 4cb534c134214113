"""What a matcher has read."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ToolCall:
    """One call of a tool. `arguments` is JSON text, however the model's format writes them."""

    name: str
    arguments: str


@dataclass(frozen=True)
class Output:
    """An output in its parts: free text or a document, the thinking section, and finished calls."""

    text: str
    reasoning: str
    calls: list[ToolCall]

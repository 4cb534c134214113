"""The exceptions and diagnostics that the native module raises and returns."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Diagnostic:
    """What an error or a warning says, and where. A source given as an object has no lines."""

    message: str
    remedy: str | None
    pointer: str | None
    keyword: str | None
    line: int | None
    column: int | None
    tool: str | None
    _text: str = field(repr=False)

    def __str__(self) -> str:
        return self._text


class CompileError(ValueError):
    """A refusal to compile. `faults` has every fault, and the other attributes are the first's.

    `kind` is "syntax", "invalid", "reference", "unsupported", "unsatisfiable", "profile", "limit"
    or "cancelled".
    """

    def __init__(self, kind: str, faults: list[Diagnostic]) -> None:
        super().__init__(kind, faults)
        self.kind = kind
        self.faults = faults
        self.pointer = faults[0].pointer
        self.keyword = faults[0].keyword
        self.tool = faults[0].tool
        self.line = faults[0].line
        self.column = faults[0].column

    def __str__(self) -> str:
        return "\n".join(map(str, self.faults))


class MatchError(RuntimeError):
    """No token of the vocabulary continues the output, or a step reached `Limits.step_work`."""

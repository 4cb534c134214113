"""Case files, and the vocabulary whose tokenizer splits their texts."""

import base64
import gzip
import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import tiktoken

SIZE = 128_256
STOP_TOKEN = 128_009
SPLIT_PATTERN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)

Line = dict[str, Any]


@dataclass
class Case:
    name: str
    kind: str
    source: str
    # The same constraint in a peer's own form, where it does not read `source`.
    for_llguidance: str | None
    for_xgrammar: str | None
    accept: list[list[int]]
    reject: list[list[int]]


@dataclass
class Llama3:
    path: Path

    @cached_property
    def ranks(self) -> dict[bytes, int]:
        pairs = map(bytes.split, self.path.read_bytes().splitlines())
        return {base64.b64decode(token): int(rank) for token, rank in pairs}

    @cached_property
    def encoding(self) -> tiktoken.Encoding:
        return tiktoken.Encoding(
            "llama3", pat_str=SPLIT_PATTERN, mergeable_ranks=self.ranks, special_tokens={}
        )

    def case(self, line: Line) -> Case:
        source = line["schema"]
        if not isinstance(source, str):
            source = json.dumps(source, separators=(",", ":"))
        return Case(
            line["name"],
            line.get("kind", "json_schema"),
            source,
            line.get("for_llguidance"),
            line.get("for_xgrammar"),
            [self.encoding.encode_ordinary(text) for text in line["accept"]],
            [self.encoding.encode_ordinary(text) for text in line.get("reject", [])],
        )


def read_lines(path: Path) -> list[Line]:
    with gzip.open(path, "rb") as file:
        return [json.loads(line) for line in file]


def draw(lines: list[Line], count: int) -> list[Line]:
    """A sample by the hash of the names, in file order. A larger one holds every smaller one."""
    names = [line["name"] for line in lines]
    names.sort(key=lambda name: hashlib.sha256(name.encode()).digest())
    drawn = set(names[:count])
    return [line for line in lines if line["name"] in drawn]

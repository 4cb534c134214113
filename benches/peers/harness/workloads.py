"""Cases beyond the corpus: regexes, grammars, tool calls and other scripts than Latin.

A case's group is its name up to a slash. Both harnesses replay the same cases.
"""

import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from llguidance.gbnf_to_lark import gbnf_to_lark

from .cases import Line

TEXTS = json.loads((Path(__file__).parent.parent / "texts.json").read_text("utf-8"))
KINDS = {".regex": ("regex", "Regex"), ".gbnf": ("gbnf", "GBNF"), ".lark": ("lark", "Lark")}
LEAD = "I can look that up for you. Let me check what the service says about it first.\n"

Call = Callable[[str, dict[str, Any]], str]


def members(template: str, arguments: dict[str, Any]) -> str:
    raw = {k: v if isinstance(v, str) else json.dumps(v) for k, v in arguments.items()}
    return "".join(template.format(key, value) for key, value in raw.items())


# Llama 3 has no tokens for these formats' markers, so they are spelled out.
CALLS: dict[str, Call] = {
    "hermes": lambda name, arguments: (
        f"{LEAD}<tool_call>\n{json.dumps({'name': name, 'arguments': arguments})}\n</tool_call>"
    ),
    "json": lambda name, arguments: json.dumps({"name": name, "arguments": arguments}),
    "llama3": lambda name, arguments: json.dumps({"name": name, "parameters": arguments}),
    "qwen3_coder": lambda name, arguments: (
        f"{LEAD}<tool_call>\n<function={name}>\n"
        + members("<parameter={}>\n{}\n</parameter>\n", arguments)
        + "</function>\n</tool_call>"
    ),
    "glm": lambda name, arguments: (
        f"{LEAD}<tool_call>{name}"
        + members("<arg_key>{}</arg_key><arg_value>{}</arg_value>", arguments)
        + "</tool_call>"
    ),
    "mistral": lambda name, arguments: f"{LEAD}[TOOL_CALLS]{name}[ARGS]{json.dumps(arguments)}",
    "deepseek": lambda name, arguments: (
        f"{LEAD}<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>{name}<｜tool▁sep｜>"  # noqa: RUF001
        f"{json.dumps(arguments)}<｜tool▁call▁end｜><｜tool▁calls▁end｜>"  # noqa: RUF001
    ),
    "kimi": lambda name, arguments: (
        f"{LEAD}<|tool_calls_section_begin|><|tool_call_begin|>functions.{name}:0"
        f"<|tool_call_argument_begin|>{json.dumps(arguments)}<|tool_call_end|>"
        "<|tool_calls_section_end|>"
    ),
    "harmony": lambda name, arguments: (
        f"<|channel|>analysis<|message|>{LEAD}<|end|><|start|>assistant<|channel|>commentary "
        f"to=functions.{name} <|constrain|>json<|message|>{json.dumps(arguments)}<|call|>"
    ),
}


def grammar(suffix: str, name: str, source: str, texts: list[str]) -> Line:
    kind, group = KINDS[suffix]
    line = {"name": f"{group}/{name}", "kind": kind, "schema": source, "accept": texts}
    # llguidance reads GBNF through a converter in Python, whose time is not counted.
    return line | {"for_llguidance": gbnf_to_lark(source)} if kind == "gbnf" else line


def grammars(ours: Path, llama_cpp: Path) -> list[Line]:
    lines = [grammar(".regex", name, it[0], it[1:]) for name, it in TEXTS["regexes"].items()]
    for path in sorted(path for path in ours.iterdir() if path.suffix in KINDS):
        texts = json.loads((ours / "samples" / f"{path.stem}.json").read_text("utf-8"))["accept"]
        source = path.read_text("utf-8").removesuffix("\n")
        lines.append(grammar(path.suffix, path.name, source, texts))
    for name, texts in TEXTS["llama.cpp"].items():
        source = (llama_cpp / name).read_text("utf-8")
        lines.append(grammar(".gbnf", f"llama.cpp/{name}", source, texts))
    return sorted(lines, key=lambda line: list(KINDS).index(f".{line['kind']}"))


def functions(corpus: list[Line]) -> Iterator[tuple[Line, dict[str, Any]]]:
    """Real tools' parameters, of the plain kind that every peer takes, each with arguments."""
    for line in corpus:
        is_plain = not re.search(r'"(\w+Of|not|dependencies|format)"', json.dumps(line["schema"]))
        if line["name"].startswith("Glaive") and line["accept"] and is_plain:
            arguments = json.loads(line["accept"][0])
            if arguments.keys() <= line["schema"].get("properties", {}).keys():
                tool = {
                    "name": line["name"].partition("---")[2],
                    "parameters": line["schema"] | {"additionalProperties": False},
                }
                yield tool, arguments


def tool_calls(name: str, chosen: list[tuple[Line, dict[str, Any]]], format: str) -> Line:
    return {
        "name": name,
        "kind": "tools",
        "format": format,
        "schema": [{"type": "function", "function": tool} for tool, _ in chosen],
        "accept": [CALLS[format](tool["name"], arguments) for tool, arguments in chosen[:8]],
    }


def hermes_for_peers(tools: list[Line]) -> Line:
    """One trigger for all tools, which both peers handle better than one for each."""
    end = "}\n</tool_call>"
    begins = [f'\n{{"name": "{tool["name"]}", "arguments": ' for tool in tools]
    schemas = [tool["parameters"] for tool in tools]
    rules = [
        f"start: (trigger ({' | '.join(f'tool{at}' for at in range(len(tools)))}))* TEXT",
        'trigger[lazy]: TEXT "<tool_call>"',
        r"TEXT: /(.|\n)*/",
    ]
    tags = []
    for at, (begin, schema) in enumerate(zip(begins, schemas, strict=True)):
        rules.append(f"tool{at}: {json.dumps(begin)} %json {json.dumps(schema)} {json.dumps(end)}")
        content = {"type": "json_schema", "json_schema": schema}
        tags.append({"type": "tag", "begin": f"<tool_call>{begin}", "content": content, "end": end})
    format = {"type": "triggered_tags", "triggers": ["<tool_call>"], "tags": tags}
    return {
        "for_llguidance": "\n".join(rules),
        "for_xgrammar": json.dumps({"type": "structural_tag", "format": format}),
    }


def beside_peers(corpus: list[Line], ours: Path, llama_cpp: Path) -> list[Line]:
    """No tool comes twice, so that every request is cold."""
    lines = grammars(ours, llama_cpp)
    unused = functions(corpus)
    for group, size, requests in [("1 tool", 1, 60), ("16 tools", 16, 10), ("128 tools", 128, 4)]:
        for request in range(requests):
            chosen = [next(unused) for _ in range(size)]
            peers = hermes_for_peers([tool for tool, _ in chosen])
            lines.append(tool_calls(f"{group}/{request}", chosen, "hermes") | peers)
    return lines


def wide(corpus: list[Line], ours: Path, llama_cpp: Path) -> list[Line]:
    rules: list[Line] = [{}, {"maxLength": 500}, {"pattern": "^[^<>]+$"}]
    lines = [
        {
            "name": f"{script} text/{at}",
            "schema": {"type": "array", "items": {"type": "string"} | rule},
            "accept": [json.dumps(texts, ensure_ascii=False)] * 4,
        }
        for script, texts in TEXTS["scripts"].items()
        for at, rule in enumerate(rules)
    ]
    lines += grammars(ours, llama_cpp)
    tools = list(functions(corpus))
    for format in CALLS:
        for at in range(10):
            name = f"16 tools, format `{format}`/{at}"
            lines.append(tool_calls(name, tools[16 * at : 16 * at + 16], format))
    return lines

"""A chat's prompt from the model's own template, and the way of calling tools that it teaches."""

import functools
import json
import time
from typing import Any, NoReturn

from jinja2.sandbox import ImmutableSandboxedEnvironment

Json = dict[str, Any]

# Pieces of text that only one family's templates have together. The first family that fits decides.
_FORMAT_MARKERS = {
    "harmony": ["<|channel|>"],
    "gemma": ["<|tool_call>"],
    "minimax": ["<minimax:tool_call>"],
    "glm": ["<tool_call>", "<arg_key>"],
    "qwen3_coder": ["<tool_call>", "<parameter="],
    "hermes": ["<tool_call>"],
    "kimi": ["<|tool_call_begin|>"],
    "deepseek_v3_2": ["DSML", "function_calls"],
    "deepseek_v4": ["DSML"],
    "deepseek_r1": ["tool▁sep", "```json"],
    "deepseek": ["tool▁sep"],
    "mistral": ["[TOOL_CALLS]", "[ARGS]"],
    "mistral_nemo": ["[TOOL_CALLS]"],
    "llama3": ["<|start_header_id|>", "ipython"],
}

_INSTRUCTION = 'To call a tool, write {"name": NAME, "arguments": ARGUMENTS}. The tools are:'


class Template:
    """The chat template in a model's file."""

    def __init__(self, llama: Any) -> None:
        self._llama = llama
        self._text: str = llama.metadata.get("tokenizer.chat_template", "")
        if not self._text:
            raise ValueError(f"{llama.model_path} has no chat template")
        end, begin = (self._name(token) for token in (llama.token_eos(), llama.token_bos()))
        jinja = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        # Jinja's own filter, which llama-cpp-python keeps, sorts keys, and the grammar follows the
        # declared order. It also lacks arguments that templates give it.
        jinja.filters["tojson"] = functools.partial(json.dumps, ensure_ascii=False)
        names = {"eos_token": end, "bos_token": begin, "add_generation_prompt": True}
        functions = {"raise_exception": _refuse, "strftime_now": time.strftime}
        self._template = jinja.from_string(self._text, globals=names | functions)

    def tool_format(self) -> str:
        for name, markers in _FORMAT_MARKERS.items():
            if all(marker in self._text for marker in markers):
                return name
        return "json"

    def reasoning(self, prompt: str) -> str:
        if prompt.rstrip().endswith("<think>"):
            return "open"
        may_think = "<think>" in self._text and not prompt.rstrip().endswith("</think>")
        return "optional" if may_think else "none"

    def render(self, messages: list[Json], tools: list[Json] | None) -> str:
        messages = [_readable(message) for message in messages]
        render = functools.partial(self._template.render, tools=None)
        prompt: str = render(messages=messages, tools=tools and list(map(_described, tools)))
        if tools and prompt == render(messages=messages):
            prompt = render(messages=_with_tools_as_text(messages, tools))
        return prompt

    def _name(self, token: int) -> str:
        return "" if token < 0 else str(self._llama.detokenize([token], special=True), "utf-8")


def _refuse(message: str) -> NoReturn:
    raise ValueError(message)


def _described(tool: Json) -> Json:
    """The API lets a function go without a description, and some templates do not."""
    if not isinstance(function := tool.get("function"), dict):
        return tool
    return tool | {"function": function | {"description": function.get("description") or ""}}


def _readable(message: Json) -> Json:
    """Templates expect text as the content, and a call's arguments as an object."""
    content = message.get("content") or ""
    if isinstance(content, list):
        if any(part.get("type") != "text" for part in content):
            raise ValueError("a constrained request takes only text messages")
        content = "".join(part["text"] for part in content)
    readable = {key: value for key, value in message.items() if value is not None}
    if calls := message.get("tool_calls"):
        readable["tool_calls"] = [call | {"function": _parsed(call["function"])} for call in calls]
    return readable | {"content": content}


def _parsed(function: Json) -> Json:
    return {"name": function["name"], "arguments": json.loads(function["arguments"])}


def _with_tools_as_text(messages: list[Json], tools: list[Json]) -> list[Json]:
    """For a template that knows nothing of tools."""

    def spelled(message: Json) -> Json:
        calls = [json.dumps(call["function"]) for call in message.get("tool_calls", ())]
        return message | {"content": "\n".join(filter(None, [message["content"], *calls]))}

    lines = [_INSTRUCTION, *(json.dumps(tool.get("function", tool)) for tool in tools)]
    if messages and messages[0]["role"] == "system":
        lines, messages = [messages[0]["content"], *lines], messages[1:]
    return [{"role": "system", "content": "\n".join(lines)}, *map(spelled, messages)]

"""Prints calls as real chat templates render them, and the tags that XGrammar's presets build.

    pip install jinja2 pydantic && pip install --no-deps xgrammar==0.2.9
    python render_cases.py TEMPLATES_FOLDER

The result is one JSON object, which templates.rs reads.
"""

import importlib
import importlib.util
import itertools
import json
import os
import sys
from datetime import datetime
from pathlib import Path
from typing import Any, NoReturn

from jinja2.sandbox import SandboxedEnvironment

Json = dict[str, Any]

SCHEMAS: Json = {
    "get_weather": {
        "city": {"type": "string"},
        "days": {"type": "integer", "maximum": 14},
        "unit": {"type": "string", "enum": ["celsius", "kelvin"]},
    },
    "send": {
        "body": {"type": "string"},
        "copy": {"type": "boolean"},
        "note": {"anyOf": [{"type": "string"}, {"type": "null"}]},
        "size": {"type": "number"},
        "to": {"allOf": [{"type": "array", "items": {"type": "string"}}]},
        "when": {"type": "object", "properties": {"late": {"type": "boolean"}}},
    },
}
TOOLS = [
    {
        "type": "function",
        "function": {
            "name": name,
            "description": "A tool.",
            "parameters": {
                "type": "object",
                "properties": {key: {**it, "description": key} for key, it in members.items()},
                "required": list(members)[:1],
            },
        },
    }
    for name, members in SCHEMAS.items()
]
WEATHER = {"name": "get_weather", "arguments": {"city": "Tromsø", "days": 13, "unit": "kelvin"}}
SEND = {
    "name": "send",
    "arguments": {
        "body": 'if a < b:\n    print("a\\b")\n',
        "copy": True,
        "note": None,
        "size": -1.5,
        "to": ["a", "b"],
        "when": {"late": False},
    },
}

DEEPSEEK_END = "<\uff5cend▁of▁sentence\uff5c>"
# A template, our format, what ends the turn, and XGrammar's preset where it takes that text too.
TEMPLATES = [
    ("NousResearch-Hermes-2-Pro-Llama-3-8B-tool_use", "hermes", "<|im_end|>", None),
    ("NousResearch-Hermes-3-Llama-3.1-8B-tool_use", "hermes", "<|im_end|>", None),
    ("Qwen-Qwen2.5-7B-Instruct", "hermes", "<|im_end|>", "qwen_3"),
    ("Qwen-Qwen3-0.6B", "hermes", "<|im_end|>", None),
    ("Qwen3-Coder", "qwen3_coder", "<|im_end|>", "qwen_3_coder"),
    ("Qwen3.5-4B", "qwen3_coder", "<|im_end|>", None),
    ("meta-llama-Llama-3.1-8B-Instruct", "llama3", "<|eot_id|>", "llama"),
    ("meta-llama-Llama-3.3-70B-Instruct", "llama3", "<|eot_id|>", "llama"),
    ("Mistral-Small-3.2-24B-Instruct-2506", "mistral", "</s>", None),
    ("mistralai-Ministral-3-14B-Reasoning-2512", "mistral", "</s>", None),
    ("unsloth-mistral-Devstral-Small-2507", "mistral", "</s>", None),
    ("mistralai-Mistral-Nemo-Instruct-2407", "mistral_nemo", "</s>", None),
    ("deepseek-ai-DeepSeek-V3.1", "deepseek", DEEPSEEK_END, "deepseek_v3_1"),
    ("llama-cpp-deepseek-r1", "deepseek_r1", DEEPSEEK_END, None),
    ("deepseek-ai-DeepSeek-V3.2", "deepseek_v3_2", DEEPSEEK_END, "deepseek_v3_2"),
    ("deepseek-ai-DeepSeek-V4", "deepseek_v4", DEEPSEEK_END, "deepseek_v4"),
    ("openai-gpt-oss-120b", "harmony", None, "harmony"),
    ("Kimi-K2-Instruct", "kimi", "<|im_end|>", "kimi"),
    ("Kimi-K2-Thinking", "kimi", "<|im_end|>", None),
    ("moonshotai-Kimi-K2", "kimi", "<|im_end|>", "kimi"),
    ("GLM-4.6", "glm", None, None),
    ("GLM-4.7-Flash", "glm", None, "glm_4_7"),
    ("MiniMax-M2", "minimax", "[e~[", None),
    ("google-gemma-4-31B-it", "gemma", "<|tool_response>", "gemma_4"),
]
# These templates render one call a turn.
SINGLE = {"llama3", "harmony"}


def refuse(message: str) -> NoReturn:
    raise ValueError(message)


def to_json(value: object, ensure_ascii: bool = False, **options: Any) -> str:
    """The filter as transformers defines it."""
    return json.dumps(value, ensure_ascii=ensure_ascii, default=list, **options)


def render(source: str, calls: list[Json], call_format: str) -> str:
    """What the template adds to the prompt for a turn with these calls."""
    jinja = SandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    jinja.filters.update(tojson=to_json, from_json=json.loads)
    template = jinja.from_string(
        source,
        {
            "raise_exception": refuse,
            "strftime_now": datetime(2025, 1, 1).strftime,
            "bos_token": "<s>",
            "eos_token": "</s>",
            "tools": TOOLS,
        },
    )
    ids = [
        f"functions.{call['name']}:{index}" if call_format == "kimi" else f"abcdefgh{index}"
        for index, call in enumerate(calls)
    ]
    user = {"role": "user", "content": "Go."}
    turn = {
        "role": "assistant",
        "content": "",
        "tool_calls": [
            {"id": i, "type": "function", "function": c} for i, c in zip(ids, calls, strict=True)
        ],
    }
    prompt = template.render(messages=[user], add_generation_prompt=True)
    whole: str = template.render(messages=[user, turn], add_generation_prompt=False)
    shared = os.path.commonprefix([prompt, whole])  # noqa: RUF071
    # A prompt may open a thinking section that the history leaves out.
    if shared != prompt and shared.rfind("<") > shared.rfind(">"):
        shared = shared[: shared.rfind("<")]
    return whole[len(shared) :]


def presets() -> Any:
    """XGrammar's module of presets. The package's own start would import torch."""
    spec = importlib.util.find_spec("xgrammar")
    if spec is None:
        refuse("xgrammar is not installed")
    sys.modules["xgrammar"] = importlib.util.module_from_spec(spec)
    return importlib.import_module("xgrammar.builtin_structural_tag")


def main() -> None:
    module = presets()

    def tag(model: str, **options: object) -> str:
        return str(module.get_model_structural_tag(model, TOOLS, **options).model_dump_json())

    turns = []
    for name, call_format, end, preset in TEMPLATES:
        source = (Path(sys.argv[1]) / f"{name}.jinja").read_text(encoding="utf-8")
        for calls in [[WEATHER], [SEND], [WEATHER, SEND]][: 2 if call_format in SINGLE else 3]:
            text = render(source, calls, call_format)
            turns.append(
                {
                    "template": name,
                    "format": call_format,
                    "text": text[: text.rindex(end)] if end else text,
                    "calls": calls,
                    "tag": preset and tag(preset, reasoning="disabled"),
                }
            )
    tags = [
        {"model": model, "tag": tag(model, tool_choice=choice, reasoning=mode, **options)}
        for model, choice, mode, options in itertools.product(
            module._structural_tag_registry,
            ["auto", "required", "none", {"type": "function", "function": {"name": "send"}}],
            ["enabled", "disabled", "auto"],
            [{}, {"parallel_tool_calls": False, "any_order": True, "max_whitespace_cnt": 2}],
        )
    ]
    tags.append({"model": "glm_4_7", "tag": tag("glm_4_7", token_markers=True)})
    json.dump({"tools": json.dumps(TOOLS), "turns": turns, "tags": tags}, sys.stdout)


if __name__ == "__main__":
    main()

"""The chat handler's reading of real chat templates."""

import os
from pathlib import Path
from types import SimpleNamespace

import pytest

from maskwright.llama_cpp._prompt import Template
from support import TOOLS

FOLDER = os.environ.get("MASKWRIGHT_VOCABULARIES")
CALL = {
    "id": "abcdefgh1",
    "type": "function",
    "function": {"name": "weather", "arguments": '{"city":"Oslo"}'},
}
CHAT = [
    {"role": "user", "content": [{"type": "text", "text": "Weather?"}]},
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "abcdefgh1", "content": "Snow"},
]


@pytest.mark.skipif(not FOLDER, reason="needs MASKWRIGHT_VOCABULARIES")
@pytest.mark.parametrize(
    ("name", "tool_format", "reasoning"),
    [
        ("Qwen-Qwen2.5-7B-Instruct", "hermes", "none"),
        ("Qwen-Qwen3-0.6B", "hermes", "optional"),
        ("Qwen3.5-4B", "qwen3_coder", "open"),
        ("meta-llama-Llama-3.1-8B-Instruct", "llama3", "none"),
        ("Mistral-Small-3.2-24B-Instruct-2506", "mistral", "none"),
        ("mistralai-Mistral-Nemo-Instruct-2407", "mistral_nemo", "none"),
        ("deepseek-ai-DeepSeek-V3.1", "deepseek", "none"),
        ("deepseek-ai-DeepSeek-V3.2", "deepseek_v3_2", "none"),
        ("GLM-4.6", "glm", "optional"),
        ("MiniMax-M2", "minimax", "open"),
        ("google-gemma-4-31B-it", "gemma", "none"),
        ("moonshotai-Kimi-K2", "kimi", "none"),
        ("openai-gpt-oss-120b", "harmony", "none"),
    ],
)
def test_a_template_gives_its_format_and_shows_the_chat(name, tool_format, reasoning):
    text = Path(FOLDER, "templates", f"{name}.jinja").read_text(encoding="utf-8")
    metadata = {"tokenizer.chat_template": text}
    template = Template(
        SimpleNamespace(metadata=metadata, token_eos=lambda: -1, token_bos=lambda: -1)
    )
    assert template.tool_format() == tool_format
    assert template.reasoning(template.render(CHAT[:1], TOOLS)) == reasoning
    prompt = template.render(CHAT, TOOLS)
    assert all(part in prompt for part in ["unit", "Weather?", "Oslo", "Snow"])

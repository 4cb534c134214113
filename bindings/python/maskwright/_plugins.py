"""The entry points that servers call at start. They import an adapter only when it is wanted."""

import os
from importlib.metadata import version
from typing import Any

VLLM_SERIES = ("0.36",)


def vllm() -> None:
    if os.environ.get("MASKWRIGHT_VLLM", "0") in ("", "0"):
        return
    installed = version("vllm")
    if ".".join(installed.split(".")[:2]) not in VLLM_SERIES:
        raise RuntimeError(
            f"maskwright supports vLLM {', '.join(VLLM_SERIES)}, and {installed} is installed; "
            "install a supported version, or unset MASKWRIGHT_VLLM"
        )
    from .vllm import install

    install()


def sglang() -> None:
    from sglang.srt.constrained.base_grammar_backend import register_grammar_backend
    from sglang.srt.server_args import add_grammar_backend_choices

    def create(*arguments: Any) -> Any:
        from .sglang import create_backend

        return create_backend(*arguments)

    register_grammar_backend("maskwright", create)
    add_grammar_backend_choices(["maskwright"])

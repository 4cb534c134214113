"""llama-cpp-python's OpenAI-compatible server, with `tools` and `response_format` guaranteed.

It takes that server's arguments, and `--tool_format` for the model's way to write calls.
"""

import argparse
import sys
from typing import Any

from fastapi import Depends, Request
from fastapi.responses import JSONResponse
from llama_cpp.server import app as server
from llama_cpp.server.__main__ import main as serve
from llama_cpp.server.model import LlamaProxy
from llama_cpp.server.types import CreateChatCompletionRequest
from pydantic import Field

from ._chat import ChatHandler
from ._prompt import Json


class ChatRequest(CreateChatCompletionRequest):  # type: ignore[misc]
    """The server's own type refuses `json_schema`, and drops `strict` and the last two fields."""

    messages: list[Json]
    tools: list[Json] | None = None
    tool_choice: str | Json | None = None
    response_format: Json | None = None
    parallel_tool_calls: bool | None = Field(default=None, exclude=True)
    max_completion_tokens: int | None = Field(default=None, exclude=True)


async def chat_completion(request: Request, body: ChatRequest) -> Any:
    if body.max_completion_tokens is not None:
        body.max_tokens = body.max_completion_tokens
    if body.tools and body.parallel_tool_calls is False:
        # A handler is not given that field, so it travels in the choice, as Anthropic has it.
        choice = body.tool_choice or "auto"
        choice = choice if isinstance(choice, dict) else {"type": choice}
        body.tool_choice = choice | {"disable_parallel_tool_use": True}
    try:
        return await server.create_chat_completion(request, body)
    except ValueError as error:
        return JSONResponse(_refusal(error), status_code=400)


class ServerHandler(ChatHandler):
    """A stream's status is sent before its handler runs, so a refusal becomes its only event."""

    def __call__(self, *, llama: Any, **request: Any) -> Any:
        try:
            return super().__call__(llama=llama, **request)
        except ValueError as error:
            if not request["stream"]:
                raise
            return iter([_refusal(error)])


def _refusal(error: ValueError) -> Json:
    return {"error": {"message": str(error), "type": "invalid_request_error"}}


def main() -> None:
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--tool_format")
    options, sys.argv[1:] = parser.parse_known_args()
    load = LlamaProxy.load_llama_from_model_settings

    def load_with_handler(settings: Any) -> Any:
        llama = load(settings)
        llama.chat_handler = ServerHandler(llama, options.tool_format)
        return llama

    LlamaProxy.load_llama_from_model_settings = staticmethod(load_with_handler)
    path, routes = "/v1/chat/completions", server.router.routes
    routes[:] = [route for route in routes if route.path != path]
    server.router.post(path, dependencies=[Depends(server.authenticate)])(chat_completion)
    serve()


if __name__ == "__main__":
    main()

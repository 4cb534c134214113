"""llama-cpp-python with a real model: in process, and as a server under the `openai` client."""

import json
import os
import socket
import subprocess
import sys
import time

import jsonschema
import llama_cpp
import openai
import pytest

import maskwright as mw
from maskwright.llama_cpp import ChatHandler, LogitsProcessor, load_vocabulary
from support import PERSON, TOOLS, WEATHER

GGUF = os.environ["MASKWRIGHT_GGUF"]
QUESTION = [{"role": "user", "content": "What is the weather in Oslo?"}]
AS_WEATHER = {
    "type": "json_schema",
    "json_schema": {"name": "w", "schema": WEATHER, "strict": True},
}


def check(text, schema=WEATHER):
    jsonschema.validate(json.loads(text), schema, format_checker=jsonschema.FormatChecker())


@pytest.fixture(scope="module")
def llama():
    return llama_cpp.Llama(GGUF, n_ctx=256, n_threads=1, n_threads_batch=1, verbose=False)


def test_an_unknown_format_is_refused_before_any_request(llama):
    with pytest.raises(ValueError, match="hermes"):
        ChatHandler(llama, "morse")


def test_a_logits_processor_serves_several_completions(llama):
    grammar = mw.Compiler(load_vocabulary(llama)).json_schema(WEATHER)
    processors = llama_cpp.LogitsProcessorList([LogitsProcessor(grammar, max_tokens=16)])
    for prompt in ["Weather:", "Weather:", "Once upon a time"]:
        (choice,) = llama(prompt, max_tokens=16, logits_processor=processors)["choices"]
        assert choice["finish_reason"] == "stop"
        check(choice["text"])


@pytest.fixture(scope="module")
def chat():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} --n_threads 1 --n_threads_batch 1 --verbose false"
    command = [sys.executable, "-m", "maskwright.llama_cpp", "--model", GGUF, *options.split()]
    with subprocess.Popen(command) as server:
        try:
            client = openai.OpenAI(base_url=f"http://127.0.0.1:{port}/v1", api_key="none")
            while not is_up(client):
                assert server.poll() is None, "the server has ended"
                time.sleep(0.2)
            yield lambda messages=QUESTION, **request: client.chat.completions.create(
                model="model", messages=messages, seed=1, **request
            )
        finally:
            server.terminate()


def is_up(client):
    try:
        return bool(client.models.list().data)
    except openai.APIConnectionError:
        return False


@pytest.mark.parametrize(
    "choice", ["required", {"type": "function", "function": {"name": "weather"}}]
)
def test_a_tool_is_called_and_its_result_taken(chat, choice):
    (reply,) = chat(
        tools=TOOLS, tool_choice=choice, parallel_tool_calls=False, max_tokens=32
    ).choices
    (call,) = reply.message.tool_calls
    assert (reply.finish_reason, call.function.name) == ("tool_calls", "weather")
    check(call.function.arguments)

    result = {"role": "tool", "tool_call_id": call.id, "content": "It is 3 C."}
    messages = [*QUESTION, reply.message.model_dump(), result]
    (answer,) = chat(messages, tools=TOOLS, tool_choice="none", max_tokens=6).choices
    assert answer.message.content and not answer.message.tool_calls


def test_a_response_format_holds_within_a_tight_budget(chat):
    as_person = {"type": "json_schema", "json_schema": {"name": "p", "schema": PERSON}}
    reply = chat(response_format=as_person, max_completion_tokens=50)
    assert reply.usage.completion_tokens <= 50
    check(reply.choices[0].message.content, PERSON)


@pytest.mark.parametrize(
    "answer", [{"type": "json_object"}, {"type": "json_object", "schema": WEATHER}]
)
def test_neither_a_bias_nor_a_stop_string_breaks_a_document(chat, answer):
    reply = chat(response_format=answer, max_tokens=14, logit_bias={"2": 100}, stop=["}"])
    check(reply.choices[0].message.content, answer.get("schema", {"type": "object"}))


def test_streams_carry_the_same_reply(chat):
    request = {"response_format": AS_WEATHER, "max_tokens": 20}
    pieces = [chunk.choices[0].delta.content or "" for chunk in chat(stream=True, **request)]
    assert len(pieces) > 4
    assert "".join(pieces) == chat(**request).choices[0].message.content

    *_, calls, end = chat(stream=True, tools=TOOLS, tool_choice="required", max_tokens=28)
    check(calls.choices[0].delta.tool_calls[0].function.arguments)
    assert end.choices[0].finish_reason == "tool_calls"


def test_a_refusal_is_a_bad_request_and_plain_chat_goes_on(chat):
    with pytest.raises(openai.BadRequestError, match="too small"):
        chat(response_format=AS_WEATHER, max_tokens=3)
    with pytest.raises(openai.APIError, match="too small"):
        list(chat(response_format=AS_WEATHER, max_tokens=3, stream=True))
    with pytest.raises(openai.APIError, match="outside the vocabulary"):
        list(chat(response_format=AS_WEATHER, logit_bias={"999999": 1}, stream=True))
    with pytest.raises(openai.BadRequestError, match="pattern"):
        chat(response_format={"type": "json_object", "schema": {"pattern": r"(a)\1"}})
    assert chat(max_tokens=3).choices[0].message.content

"""Chat completions whose tool calls and response formats are guaranteed."""

import secrets
import time
from collections.abc import Iterator
from typing import Any

from llama_cpp.llama_chat_format import get_chat_completion_handler

from .._errors import MatchError
from .._hosts import fill_for_server
from .._masks import allocate_mask
from .._native import Compiler, Matcher
from ._logits import Scores, load_vocabulary, masked
from ._prompt import Json, Template

_SAMPLING = (
    *("top_k", "top_p", "min_p", "typical_p"),
    *("repeat_penalty", "frequency_penalty", "presence_penalty"),
    *("mirostat_mode", "mirostat_tau", "mirostat_eta"),
)
# The end of a streamed text may yet turn out to open a call. No format's opener is longer.
_UNDECIDED_CHARACTERS = 64


class ChatHandler:
    """Set `llama.chat_handler = ChatHandler(llama)`.

    A request with `tools` or a `response_format` then gets a valid reply within its `max_tokens`.
    Other requests go where they went before. `format` is the model's way to write calls; the default
    is found from its chat template.
    """

    def __init__(self, llama: Any, format: str | None = None) -> None:
        self._template = Template(llama)
        self._format = format or self._template.tool_format()
        self._compiler = Compiler(load_vocabulary(llama), threads=1)
        # An unknown format fails here, and not in every request.
        self._compiler.request({"messages": []}, self._format)
        self._unconstrained = (
            llama.chat_handler
            or llama._chat_handlers.get(llama.chat_format)
            or get_chat_completion_handler(llama.chat_format)
        )

    def __call__(self, *, llama: Any, **request: Any) -> Any:
        tools, answer = request.get("tools"), request.get("response_format")
        if answer and answer.get("type") == "text":
            answer = None
        if not tools and not answer:
            return self._unconstrained(llama=llama, **request)
        for option in ("functions", "grammar", "logprobs"):
            if request.get(option):
                raise ValueError(f"{option} cannot be combined with tools or a response_format")

        text = self._template.render(request["messages"], tools)
        prompt = llama.tokenize(text.encode(), add_bos=False, special=True)
        room = llama.n_ctx() - len(prompt)
        if room <= 0:
            raise ValueError(f"{len(prompt)} tokens exceed the context window of {llama.n_ctx()}")
        choice = request.get("tool_choice") if tools else None
        body = {"tools": tools, "tool_choice": choice, "response_format": answer}
        reasoning = self._template.reasoning(text)
        grammar = self._compiler.request(body, self._format, reasoning=reasoning)
        asked = request.get("max_tokens") or 0
        matcher = grammar.matcher(min(asked, room) if asked > 0 else room)
        steps = self._decode(llama, prompt, matcher, request)
        reply = _Reply(matcher, steps, request.get("stop") or [], is_document=bool(answer))
        head = {
            "id": f"chatcmpl-{secrets.token_hex(12)}",
            "created": int(time.time()),
            "model": request.get("model") or llama.model_path,
        }
        if request.get("stream"):
            return reply.chunks(head, _UNDECIDED_CHARACTERS if tools else 0)
        return reply.completion(head, len(prompt))

    def _decode(
        self, llama: Any, prompt: list[int], matcher: Matcher, request: Json
    ) -> Iterator[None]:
        """Gives a step for each token. A bad request fails at once, before a stream has begun.

        `create_completion` would not do: it drops logits processors when it is given a
        `logit_bias`, and its text has no special tokens, with which formats mark their calls.
        """
        vocabulary = self._compiler.vocabulary
        mask = allocate_mask(1, vocabulary.size)
        biases = {int(token): bias for token, bias in (request.get("logit_bias") or {}).items()}
        if not all(0 <= token < vocabulary.size for token in biases):
            raise ValueError("logit_bias names a token outside the vocabulary")

        def constrain(input_ids: Any, scores: Scores) -> Scores:
            for token, bias in biases.items():
                scores[token] += bias
            fill_for_server(matcher, vocabulary.stop_tokens, mask, 0)
            return masked(scores, mask)

        seed = request.get("seed")
        llama.set_seed(secrets.randbits(31) if seed is None else seed)
        sampling = {name: request[name] for name in _SAMPLING if request.get(name) is not None}
        processors = [*(request.get("logits_processor") or ()), constrain]
        temperature = request["temperature"]
        tokens = llama.generate(prompt, temp=temperature, logits_processor=processors, **sampling)
        return _steps(matcher, tokens)


def _steps(matcher: Matcher, tokens: Iterator[int]) -> Iterator[None]:
    while not matcher.is_stopped():
        if not matcher.accept(token := next(tokens)):
            raise MatchError(f"the sampler chose token {token}, which the grammar refuses")
        yield


class _Reply:
    """A running output, in the shapes of the chat completions API."""

    def __init__(
        self, matcher: Matcher, steps: Iterator[None], stop: str | list[str], is_document: bool
    ) -> None:
        self._matcher, self._steps = matcher, steps
        # Stop strings and the budget may cut free text. A document always comes out whole.
        self._is_document = is_document
        stops = [stop] if isinstance(stop, str) else stop
        self._stop = [] if is_document else [text for text in stops if text]

    def completion(self, head: Json, prompt_tokens: int) -> Json:
        for _ in self._steps:
            if self._stop and self._text()[1]:
                break
        message, reason = self._message()
        count = len(self._matcher.tokens())
        choice = {"index": 0, "message": message, "logprobs": None, "finish_reason": reason}
        usage = {
            "prompt_tokens": prompt_tokens,
            "completion_tokens": count,
            "total_tokens": prompt_tokens + count,
        }
        return head | {"object": "chat.completion", "choices": [choice], "usage": usage}

    def chunks(self, head: Json, undecided: int) -> Iterator[Json]:
        def chunk(delta: Json, reason: str | None = None) -> Json:
            choice = {"index": 0, "delta": delta, "logprobs": None, "finish_reason": reason}
            return head | {"object": "chat.completion.chunk", "choices": [choice]}

        yield chunk({"role": "assistant"})
        sent, held = 0, max([undecided, *map(len, self._stop)])
        for _ in self._steps:
            text, is_cut = self._text()
            if is_cut:
                break
            settled = text[: max(len(text) - held, 0)].rstrip()
            if len(settled) > sent:
                yield chunk({"content": settled[sent:]})
                sent = len(settled)
        message, reason = self._message()
        del message["role"]
        for index, call in enumerate(message.get("tool_calls", ())):
            call["index"] = index
        yield chunk(message | {"content": (message["content"] or "")[sent:] or None})
        yield chunk({}, reason)

    def _text(self) -> tuple[str, bool]:
        """The text before any stop string, and whether one was met."""
        text = self._matcher.output().text.lstrip()
        end = min((text.index(stop) for stop in self._stop if stop in text), default=None)
        return text[:end], end is not None

    def _message(self) -> tuple[Json, str]:
        output, (text, _) = self._matcher.output(), self._text()
        message: Json = {"role": "assistant", "content": text}
        if output.reasoning:
            message["reasoning_content"] = output.reasoning
        if not output.calls:
            is_cut = self._matcher.was_narrowed() and not self._is_document
            return message, "length" if is_cut else "stop"
        functions = ({"name": call.name, "arguments": call.arguments} for call in output.calls)
        calls = [
            # Mistral's templates insist on ids of nine letters or digits.
            {"id": secrets.token_hex(5)[:9], "type": "function", "function": function}
            for function in functions
        ]
        return message | {"content": text or None, "tool_calls": calls}, "tool_calls"

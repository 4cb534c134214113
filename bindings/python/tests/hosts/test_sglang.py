"""The plug-in under SGLang's own `GrammarManager`, mask builders and reasoning wrapper."""

import argparse
import contextlib
import json
from array import array
from types import SimpleNamespace

import pytest
import torch
from sglang.srt.constrained.grammar_manager import GrammarManager
from sglang.srt.managers.req import Req
from sglang.srt.managers.scheduler_components.request_list import IndexedReqList, ListKind, move
from sglang.srt.plugins import load_plugins
from sglang.srt.runtime_context import get_context, get_parallel
from sglang.srt.sampling.grammar_mask import build_grammar_mask, build_verify_grammar_mask
from sglang.srt.sampling.host_verify_tree import HostVerifyTree
from sglang.srt.sampling.sampling_params import SamplingParams
from sglang.srt.server_args import ServerArgs

from support import WEATHER, allowed

END = 2
SIZE = 49_216
SCHEMA = json.dumps(WEATHER)
DOCUMENT = '{"city": "Oslo", "unit": "C"}'
TAG = {
    "type": "structural_tag",
    "structures": [{"begin": "<w>", "schema": None, "end": "</w>"}],
    "triggers": ["<w"],
    "at_least_one": True,
}


@contextlib.contextmanager
def grammar_manager(tokenizer, **settings):
    """A scheduler needs a GPU, so the manager gets only the fields of one that it reads."""
    load_plugins()
    with (
        get_context().override_server_args(grammar_backend="maskwright", **settings) as arguments,
        get_parallel().override(pp_rank=0, tp_rank=0),
    ):
        yield GrammarManager(
            SimpleNamespace(
                server_args=arguments,
                tokenizer=tokenizer,
                model_config=SimpleNamespace(
                    vocab_size=SIZE, hf_eos_token_id={END}, think_end_ids=None
                ),
                dp_tp_cpu_group=None,
                dp_tp_group=SimpleNamespace(world_size=1, first_rank=0, is_first_rank=True),
                pp_group=None,
            )
        )


@pytest.fixture
def manager(tokenizer):
    with grammar_manager(tokenizer) as manager:
        yield manager


def start(manager, thinks=False, **constraint):
    request = Req("id", "", array("q", [1]), SamplingParams(**constraint), require_reasoning=thinks)
    if manager.process_req_with_grammar(request):
        while not manager.get_ready_grammar_requests():
            pass
        move([request], IndexedReqList(ListKind.WAITING))
    return request


def next_tokens(grammar):
    return allowed(build_grammar_mask([grammar], vocab_size=SIZE, device="cpu").vocab_mask[0])


def feed(grammar, tokens):
    for token in tokens:
        assert token in next_tokens(grammar)
        grammar.accept_token(token)


def test_the_command_line_takes_the_name(manager):
    parser = argparse.ArgumentParser()
    ServerArgs.add_cli_args(parser)
    arguments = parser.parse_args(["--model-path", "model", "--grammar-backend", "maskwright"])
    assert arguments.grammar_backend == "maskwright"


@pytest.mark.parametrize(
    ("constraint", "good", "bad"),
    [
        ({"json_schema": SCHEMA}, DOCUMENT, "{}"),
        ({"json_schema": "$$ANY$$"}, "[1, null]", "[1,]"),
        ({"regex": r"\d+ km"}, "42 km", "42 mi"),
        ({"ebnf": 'root ::= "a"+'}, "aaa", "b"),
        ({"ebnf": 'start: "a"+'}, "aaa", "b"),
        ({"structural_tag": json.dumps(TAG)}, '<w>{"a": 1}</w>', "No call"),
    ],
)
def test_every_kind_of_constraint(manager, tokenizer, constraint, good, bad):
    for is_cached in (False, True):
        grammar = start(manager, **constraint).grammar
        assert grammar.grammar_stats.is_cache_hit == is_cached
        assert not grammar.try_accept_tokens([*tokenizer.encode(bad), END])
        feed(grammar, [*tokenizer.encode(good), END])
        assert grammar.is_terminated()


def test_a_batch_masks_only_its_constrained_rows(manager):
    grammars = [None, start(manager, regex="a").grammar]
    logits = torch.zeros(2, SIZE)
    build_grammar_mask(grammars, vocab_size=SIZE, device="cpu").apply(logits)
    assert logits.isfinite().sum(1).tolist() == [SIZE, 1]
    with pytest.raises(ValueError):
        grammars[1].accept_token(END)


def test_a_draft_tree_is_walked_and_rolled_back(manager, tokenizer):
    a, b, c, x = tokenizer.convert_tokens_to_ids(list("abcx"))
    grammar = start(manager, regex="a|bc").grammar
    before = next_tokens(grammar)
    # The root has the children a, x and b; a has the child END, and b has the child c.
    tokens, children = [1, a, x, b, END, c], [1, 4, -1, 5, -1, -1]
    siblings = [-1, 2, 3, -1, -1, -1]
    tree = HostVerifyTree.from_host(*(torch.tensor([row]) for row in (children, siblings, tokens)))
    mask = build_verify_grammar_mask(grammars=[grammar], tree=tree, vocab_size=SIZE, device="cpu")
    rows = [allowed(mask.vocab_mask[node]) for node in (0, 1, 3, 5)]
    assert rows == [before, [END], [c], [END]]
    assert next_tokens(grammar) == before


@pytest.mark.parametrize("is_strict", [False, True])
def test_thinking_is_free_and_the_answer_is_not(tokenizer, is_strict):
    settings = {"reasoning_parser": "deepseek-r1", "enable_strict_thinking": is_strict}
    with grammar_manager(tokenizer, **settings) as manager:
        grammar = start(manager, thinks=True, json_schema=SCHEMA).grammar
        feed(grammar, tokenizer.encode("Let me see") + tokenizer.encode("</think>"))
        answer_start = next_tokens(grammar)
        assert tokenizer.encode("Let")[0] not in answer_start
        answer = [*tokenizer.encode(DOCUMENT), END]
        feed(grammar, answer)
        assert grammar.is_terminated()
        grammar.rollback(len(answer))
        assert next_tokens(grammar) == answer_start


def test_a_refusal_aborts_only_its_request(manager):
    request = start(manager, json_schema=json.dumps({"pattern": r"(a)\1"}))
    assert "at #/pattern" in request.to_finish.message
    manager.clear()
    assert next_tokens(start(manager, json_schema=SCHEMA).grammar)

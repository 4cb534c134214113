"""The plug-in under vLLM's own request validation and `StructuredOutputManager`."""

import json
import random
import time

import jsonschema
import pytest
from vllm import plugins
from vllm.config import DeviceConfig, ModelConfig, VllmConfig
from vllm.exceptions import VLLMValidationError
from vllm.sampling_params import SamplingParams, StructuredOutputsParams
from vllm.v1.request import Request
from vllm.v1.structured_output import StructuredOutputManager

from maskwright import _plugins
from support import WEATHER, allowed

DRAFTS = 3
END = 2
TAG = {"structures": [{"begin": "<w>", "schema": WEATHER, "end": "</w>"}], "triggers": ["<w"]}


@pytest.fixture(scope="module")
def manager(model_name):
    stock = StructuredOutputManager._get_backend
    with pytest.MonkeyPatch.context() as patch:
        _plugins.vllm()
        assert StructuredOutputManager._get_backend is stock, "it must be off until asked for"
        patch.setenv("MASKWRIGHT_VLLM", "1")
        patch.setattr(plugins, "plugins_loaded", False)
        plugins.load_general_plugins()
        # A real speculative config would load a draft model.
        patch.setattr(VllmConfig, "num_spec_tokens_for_verification", DRAFTS)
        config = VllmConfig(model_config=ModelConfig(model_name), device_config=DeviceConfig("cpu"))
        manager = StructuredOutputManager(config)
        yield manager
        manager.clear_backend()


def start(manager, stop_token_ids=(), **constraint):
    structured = StructuredOutputsParams(**constraint)
    params = SamplingParams(structured_outputs=structured, stop_token_ids=list(stop_token_ids))
    config = manager.vllm_config.structured_outputs_config
    params.verify(manager.vllm_config.model_config, None, config, manager.tokenizer)
    params.update_from_generation_config({}, END)
    request = Request("request", [1], params, None)
    manager.grammar_init(request)
    while request.structured_output_request.grammar is None:
        time.sleep(0.001)
    assert type(request.structured_output_request.grammar).__module__ == "maskwright.vllm"
    return request


def masks(manager, request, drafts=()):
    rows = manager.grammar_bitmask({"request": request}, ["request"], {"request": list(drafts)})
    return [allowed(row) for row in rows[: len(drafts) + 1]]


@pytest.mark.parametrize(
    ("constraint", "good", "bad"),
    [
        ({"json": WEATHER}, '{"city": "Oslo", "unit": "C"}', '{"city": "Oslo"}'),
        ({"json_object": True}, '{"a": [1]}', "[1]"),
        ({"regex": r"\d+ km"}, "42 km", "42 mi"),
        ({"choice": ["yes", "no"]}, "no", "maybe"),
        ({"grammar": '# a: b\nroot ::= "a"+'}, "aaa", "b"),
        ({"grammar": 'start: "a::=" "a"+'}, "a::=aa", "b"),
        ({"structural_tag": json.dumps(TAG)}, 'So <w>{"city":"","unit":"F"}</w>', "So <w>{}</w>"),
    ],
)
def test_every_kind_of_constraint(manager, tokenizer, constraint, good, bad):
    request = start(manager, **constraint)
    assert not manager.accept_tokens(request, [*tokenizer.encode(bad), END])
    for token in [*tokenizer.encode(good), END]:
        assert token in masks(manager, request)[0]
        assert manager.accept_tokens(request, [token])
    assert request.structured_output_request.grammar.is_terminated()


def test_drafts_get_their_masks_and_are_rolled_back(manager, tokenizer):
    tokens = [*tokenizer.encode('{"city": "Oslo", "unit": "C"}'), END]
    plain, drafting = start(manager, json=WEATHER), start(manager, json=WEATHER)
    expected = []
    for token in tokens:
        expected += masks(manager, plain)
        manager.accept_tokens(plain, [token])
    for index, token in enumerate(tokens):
        drafts = tokens[index : index + DRAFTS]
        wanted = expected[index : index + DRAFTS + 1]
        assert masks(manager, drafting, drafts)[: len(wanted)] == wanted
        assert masks(manager, drafting, [0, -1, -1])[0] == expected[index]
        assert manager.trim_spec_tokens(drafting, [*drafts, -1]) == drafts
        assert manager.trim_spec_tokens(drafting, [0, token]) == [0]
        assert manager.accept_tokens(drafting, [token])


def test_sampling_under_the_masks_ends_at_the_requests_stop_token(manager, tokenizer):
    schema = {"type": "array", "items": {"enum": ["a", 1.5, None]}, "minItems": 2, "maxItems": 4}
    request, output = start(manager, stop_token_ids=[7], json=schema), []
    choose = random.Random(0).choice
    while END not in (tokens := masks(manager, request)[0]):
        output.append(choose(tokens))
        assert manager.accept_tokens(request, output[-1:])
    assert tokens == [END, 7]
    assert manager.accept_tokens(request, [7, 100])
    jsonschema.validate(json.loads(tokenizer.decode(output)), schema)


def test_a_refusal_reaches_the_client(manager):
    with pytest.raises(VLLMValidationError, match="at #/pattern"):
        start(manager, json={"pattern": r"(a)\1"})


def test_another_version_is_refused(monkeypatch):
    monkeypatch.setenv("MASKWRIGHT_VLLM", "1")
    monkeypatch.setattr(_plugins, "version", lambda name: "0.360.1")
    with pytest.raises(RuntimeError, match=r"supports vLLM 0\.36, and 0\.360\.1 is installed"):
        _plugins.vllm()

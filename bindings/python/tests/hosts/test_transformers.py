"""`generate` in each of its modes, on a tiny random model: it has no leaning to valid output."""

import json

import jsonschema
import pytest
import torch
from transformers import LlamaConfig, LlamaForCausalLM

import maskwright as mw
from maskwright.transformers import LogitsProcessor
from support import WEATHER

BUDGET = 20


def tiny_model(size, seed=0):
    torch.manual_seed(seed)
    shape = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1}
    config = LlamaConfig(vocab_size=size, num_hidden_layers=1, eos_token_id=[2, 5], **shape)
    return LlamaForCausalLM(config).eval()


@pytest.fixture(scope="module")
def model(tokenizer):
    return tiny_model(len(tokenizer) + 40)


@pytest.fixture(scope="module")
def compiler(tokenizer, model):
    return mw.Compiler(mw.Vocabulary.from_transformers(tokenizer, model))


@pytest.fixture(scope="module")
def generate(tokenizer, model, compiler):
    """Every call goes through the same processor."""
    processor = LogitsProcessor(compiler.json_schema(WEATHER), max_tokens=BUDGET)

    def generate(prompts, **options):
        inputs = tokenizer(prompts, return_tensors="pt", padding=True)
        outputs = model.generate(
            **inputs, logits_processor=[processor], max_new_tokens=BUDGET, pad_token_id=0, **options
        )
        texts = tokenizer.batch_decode(outputs[:, inputs.input_ids.shape[1] :], True)
        for text in texts:
            jsonschema.validate(json.loads(text), WEATHER)
        return texts

    return generate


def test_the_vocabulary_is_the_models(tokenizer, compiler, model_name):
    assert compiler.vocabulary.size == len(tokenizer) + 40
    assert compiler.vocabulary.stop_tokens == [2, 5]
    assert mw.Vocabulary.from_transformers(tokenizer, tiny_model(1000)).size == 1000
    text = 'naïve {"😀": 1}\n'
    for vocabulary in [compiler.vocabulary, mw.Vocabulary.from_pretrained(model_name)]:
        assert b"".join(map(vocabulary.text, tokenizer.encode(text))) == text.encode()
        assert tokenizer.eos_token_id in vocabulary.stop_tokens


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"do_sample": True, "num_return_sequences": 2},
        {"num_beams": 3, "num_return_sequences": 3},
        {"num_beams": 2, "do_sample": True},
    ],
)
def test_padded_batches(generate, options):
    texts = generate(["Hi", "A prompt of several more tokens"], **options)
    assert len(texts) == 2 * options.get("num_return_sequences", 1)


def test_rows_that_finish_early(tokenizer, model, compiler):
    choices = ["a", "a much longer answer"]
    processor = LogitsProcessor(compiler.choice(choices))
    torch.manual_seed(0)
    options = {"do_sample": True, "num_return_sequences": 16, "max_new_tokens": 30}
    outputs = model.generate(
        torch.tensor([[1]]), logits_processor=[processor], pad_token_id=0, **options
    )
    assert {*tokenizer.batch_decode(outputs[:, 1:], True)} == {*choices}


def test_drafts_change_nothing(generate, model):
    prompt = ['{"city": "Oslo", "size": 3} {"']
    expected = generate(prompt)
    assert generate(prompt, assistant_model=tiny_model(model.config.vocab_size, 1)) == expected
    assert generate(prompt, assistant_model=tiny_model(model.config.vocab_size)) == expected
    assert generate(prompt, prompt_lookup_num_tokens=4) == expected


def test_a_prompt_may_extend_the_last_one(generate):
    (first,) = generate(["Go"])
    generate(["Go{"])
    generate(["Go{ on"])
    generate(["Go"])
    assert generate(["Go" + first])


def test_a_loop_of_ones_own(compiler, tokenizer):
    processor = LogitsProcessor(compiler.choice(["yes"]))
    for prompt in [[7, 8], [9], [9]]:
        ids = torch.tensor([prompt])
        while ids[0, -1] not in (2, 5):
            scores = processor(ids, torch.randn(1, compiler.vocabulary.size))
            ids = torch.cat([ids, scores.argmax(-1, keepdim=True)], 1)
        assert tokenizer.decode(ids[0, len(prompt) : -1]) == "yes"

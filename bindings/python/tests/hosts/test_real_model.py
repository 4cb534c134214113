import json

import jsonschema
import torch
from transformers import AutoModelForCausalLM

import maskwright as mw
from maskwright.transformers import LogitsProcessor
from support import WEATHER


def test_a_chat_model_answers_within_a_tight_budget(model_name, tokenizer):
    model = AutoModelForCausalLM.from_pretrained(model_name, dtype=torch.float32)
    grammar = mw.Compiler(mw.Vocabulary.from_transformers(tokenizer, model)).json_schema(WEATHER)
    chats = [[{"role": "user", "content": text}] for text in ["Weather in Oslo?", "Tell a story."]]
    inputs = tokenizer.apply_chat_template(
        chats, add_generation_prompt=True, padding=True, return_tensors="pt", return_dict=True
    )
    torch.manual_seed(0)
    outputs = model.generate(
        **inputs, logits_processor=[LogitsProcessor(grammar, 16)], max_new_tokens=16, do_sample=True
    )
    for output in outputs[:, inputs.input_ids.shape[1] :]:
        assert tokenizer.eos_token_id in output
        jsonschema.validate(json.loads(tokenizer.decode(output, True)), WEATHER)

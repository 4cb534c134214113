"""How many of SmolLM2's outputs under transformers are valid, with and without the constraint."""

import json
import time
from typing import Any

import jsonschema
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import maskwright as mw
from maskwright.transformers import LogitsProcessor

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
OUTPUTS, MAX_TOKENS = 50, 40
SCHEMA = {
    "type": "object",
    "properties": {
        "name": {"type": "string"},
        "age": {"type": "integer", "minimum": 0, "maximum": 120},
        "role": {"enum": ["admin", "editor", "viewer"]},
        "hobbies": {"type": "array", "items": {"type": "string"}, "minItems": 1},
    },
    "required": ["name", "age", "role", "hobbies"],
    "additionalProperties": False,
}
PROMPT = (
    'Invent a person. Reply with only a JSON object with the keys "name", "age", '
    '"role" (admin, editor or viewer) and "hobbies" (a list).'
)


class Timed(LogitsProcessor):
    seconds = 0.0

    def __call__(self, input_ids: Any, scores: Any) -> Any:
        start = time.thread_time()
        scores = super().__call__(input_ids, scores)
        self.seconds += time.thread_time() - start
        return scores


def is_valid(text: str) -> bool:
    try:
        return bool(jsonschema.Draft202012Validator(SCHEMA).is_valid(json.loads(text)))
    except ValueError:
        return False


def main() -> None:
    torch.set_num_threads(1)
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
    compiler = mw.Compiler(mw.Vocabulary.from_transformers(tokenizer, model), threads=1)
    grammar = compiler.json_schema(SCHEMA)
    inputs = tokenizer.apply_chat_template(
        [{"role": "user", "content": PROMPT}],
        add_generation_prompt=True,
        return_tensors="pt",
        return_dict=True,
    )
    cases = {"budget": [Timed(grammar, MAX_TOKENS)], "no budget": [Timed(grammar)], "none": []}
    for name, processors in cases.items():
        # All outputs share one pass over the prompt, which is left out of the time.
        with torch.no_grad():
            cache = model(inputs.input_ids[:, :-1]).past_key_values
        cache.batch_repeat_interleave(OUTPUTS)
        torch.manual_seed(0)
        start = time.thread_time()
        outputs = model.generate(
            **inputs,
            past_key_values=cache,
            logits_processor=processors,
            max_new_tokens=MAX_TOKENS,
            num_return_sequences=OUTPUTS,
            do_sample=True,
            temperature=0.8,
        )
        seconds = time.thread_time() - start
        texts = tokenizer.batch_decode(outputs[:, inputs.input_ids.shape[1] :], True)
        share = sum(processor.seconds for processor in processors) / seconds
        valid = sum(map(is_valid, texts))
        print(
            f"{name}: {valid}/{OUTPUTS} valid, {share:.2%} of {seconds:.0f} s; {texts[0]!r}",
            flush=True,
        )


if __name__ == "__main__":
    main()

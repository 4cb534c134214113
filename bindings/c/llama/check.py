"""Runs `measure` under each kind of constraint, validates the outputs and prints a table."""

import json
import subprocess
import sys
from typing import Any

import jsonschema

MAX_TOKENS = 32
OUTPUTS_PER_TASK = 10

# Each field as a schema, and as GBNF for llama.cpp's own sampler.
TEXT = {"type": "string"}, "string"
COUNT = {"type": "integer"}, '"-"? ("0" | [1-9] [0-9]{0,15})'
FLAG = {"type": "boolean"}, '("true" | "false")'
MOOD = {"enum": ["good", "bad", "mixed"]}, r'"\"" ("good" | "bad" | "mixed") "\""'
CODE = {"type": "string", "pattern": "^[A-Z]{3}$"}, r'"\"" [A-Z]{3} "\""'
WORDS = (
    {"type": "array", "items": {"type": "string"}, "minItems": 2, "maxItems": 3},
    '"[" gap string gap ("," gap string gap){1,2} "]"',
)
COMMON_RULES = r"""
string ::= "\"" ([^"\\\x00-\x1f] | "\\" (["\\/bfnrt] | "u" [0-9a-fA-F]{4}))* "\""
gap ::= [ \t\r\n]{0,40}
"""

Fields = dict[str, tuple[Any, str]]
TASKS: dict[str, Fields] = {
    "Invent a person.": {"name": TEXT, "age": COUNT},
    "Judge this review: The soup was cold.": {"mood": MOOD, "reason": TEXT},
    "Name an airport in Europe.": {"city": TEXT, "code": CODE},
    "Describe a cat in a few words.": {"words": WORDS},
    "Is the sea salty?": {"explanation": TEXT, "answer": FLAG},
}


def schema_of(fields: Fields) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": {name: schema for name, (schema, _) in fields.items()},
        "required": list(fields),
        "additionalProperties": False,
    }


def gbnf_of(fields: Fields) -> str:
    members = (rf'gap "\"{name}\"" gap ":" gap {rule} gap' for name, (_, rule) in fields.items())
    return 'root ::= gap "{" ' + ' "," '.join(members) + ' "}"' + COMMON_RULES


def is_valid(output: bytes, schema: dict[str, Any]) -> bool:
    try:
        return bool(jsonschema.Draft202012Validator(schema).is_valid(json.loads(output)))
    except ValueError:
        return False


def measure(program: str, model: str, kind: str) -> list[dict[str, Any]]:
    runs = []
    for task, fields in TASKS.items():
        schema = schema_of(fields)
        prompt = (
            f"<|im_start|>user\n{task} Reply only with JSON that fits this schema: "
            f"{json.dumps(schema)}<|im_end|>\n<|im_start|>assistant\n"
        )
        source = gbnf_of(fields) if kind == "llama" else json.dumps(schema)
        command = [program, model, kind, source, prompt, str(MAX_TOKENS), str(OUTPUTS_PER_TASK)]
        result = subprocess.run(command, capture_output=True, check=False)
        if result.returncode != 0:
            sys.exit(result.stderr.decode(errors="replace")[-2000:])
        for run in map(json.loads, result.stdout.splitlines()):
            runs.append(run | {"valid": is_valid(bytes.fromhex(run["hex"]), schema)})
    return runs


def main(program: str, model: str, *kinds: str) -> None:
    print("| Constraint | Valid | Tokens | Decode, ms a token | Constraint, µs a token | Share |")
    print("|---|--:|--:|--:|--:|--:|")
    for kind in kinds or ("maskwright", "llama", "none"):
        runs = measure(program, model, kind)
        valid, tokens, seconds, ours = (
            sum(run[key] for run in runs)
            for key in ("valid", "tokens", "seconds", "constraint_seconds")
        )
        print(
            f"| {kind} | {valid} of {len(runs)} | {tokens} | {seconds / tokens * 1e3:.1f} "
            f"| {ours / tokens * 1e6:.1f} | {ours / seconds:.2%} |",
            flush=True,
        )
        if kind == "maskwright" and valid != len(TASKS) * OUTPUTS_PER_TASK:
            sys.exit(f"invalid: {[bytes.fromhex(run['hex']) for run in runs if not run['valid']]}")


if __name__ == "__main__":
    main(*sys.argv[1:])

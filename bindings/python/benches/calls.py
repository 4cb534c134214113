"""What a call from Python costs, with so small a vocabulary that the engine's share is least."""

import json
import time
import timeit
from importlib.util import find_spec
from typing import Any

import maskwright as mw

SCHEMA = {
    "type": "object",
    "properties": {
        f"key{n}": {"type": "string", "description": "A line of text."} for n in range(20)
    },
}


def main() -> None:
    compiler = mw.Compiler(mw.Vocabulary([b"a", b"b"], stop_tokens=[1]))
    # After a stop token the engine only clears one word, or refuses at once.
    matcher = compiler.choice([""]).matcher()
    matcher.accept(1)
    names: dict[str, Any] = {"compiler": compiler, "matcher": matcher, "json": json}
    names |= {"array": mw.allocate_mask(4, 2), "schema": SCHEMA, "text": json.dumps(SCHEMA)}
    calls = ["matcher.is_complete()", "matcher.accept(0)", "matcher.fill_mask(array, 1)"]
    if find_spec("torch"):
        import torch

        names["tensor"] = torch.from_numpy(names["array"])
        calls.append("matcher.fill_mask(tensor, 1)")
    # These find the grammar in the cache.
    calls += [
        f"compiler.json_schema({source})" for source in ("text", "schema", "json.dumps(schema)")
    ]
    for call in calls:
        seconds = min(
            timeit.repeat(call, timer=time.perf_counter, globals=names, repeat=500, number=200)
        )
        print(f"{seconds / 200 * 1e9:8.0f} ns  {call}")


if __name__ == "__main__":
    main()

"""One small job through Python, C and the command line, and the command line's start-up."""

import json
import subprocess
from array import array
from functools import partial
from pathlib import Path
from statistics import median

from .cases import Line, Llama3
from .engines import Maskwright
from .operations import micros
from .replay import Outcome, Replay, replay
from .report import Times, figure, rows, table

SCHEMA = "grammars/invoice.json"
INVOICE = {
    "number": "INV-20417",
    "issued": "2026-02-27",
    "contact": "accounts@example.org",
    "currency": "EUR",
    "lines": [
        {"item": "Oak shelf, 120 cm", "quantity": 4, "price": 37.5},
        {"item": "Delivery and assembly", "quantity": 1, "price": 64.99},
    ],
    "paid": False,
}
ROUNDS = 100
JOB = f"One invoice {ROUNDS} times, through"


def job(root: Path) -> Line:
    schema = json.loads((root / SCHEMA).read_text("utf-8"))
    return {"name": f"{JOB} Rust", "schema": schema, "accept": [json.dumps(INVOICE)] * ROUNDS}


def output(*command: object, folder: Path | None = None) -> str:
    words = list(map(str, command))
    run = subprocess.run(words, capture_output=True, check=False, encoding="utf-8", cwd=folder)
    if run.returncode:
        raise SystemExit(f"{command[0]} failed:\n{run.stderr}")
    return run.stdout


def row(interface: str, passes: int, masks: int, times: list[float]) -> list[str]:
    return [f"{JOB} {interface}", f"{passes} of 1", f"{masks:,}", *map(figure, times)]


def replay_row(interface: str, result: Replay) -> list[str]:
    times = Times.of({JOB: result}, [JOB])
    figures = [times[it] for it in ["first mask mean", "mask mean", "mask p99"]]
    passes = int(result.outcome is Outcome.PASSES)
    return row(interface, passes, len(result.steps), [*figures, max(result.steps) / 1e3])


def tables(line: Line, llama3: Llama3, root: Path, scratch: Path) -> str:
    """The last rows of the table that the Rust harness began, and a table of start-up times."""
    case, built = llama3.case(line), root / "target/release"
    cells = [replay_row("Python", replay(Maskwright(llama3), case))]

    program, include = scratch / "job", f"-I{root}/bindings/c/include"
    link = f"-L{built}", f"-Wl,-rpath,{built}", "-lmaskwright"
    output("cc", "-O2", include, root / "benches/peers/job.c", *link, "-o", program)
    first, *steps = map(
        int, output(program, llama3.path, case.source, ROUNDS, *case.accept[0]).split()
    )
    cells.append(replay_row("C", Replay(Outcome.PASSES, first, array("q", steps))))

    command_line = partial(output, built / "maskwright", folder=root)
    case_file = scratch / "job.jsonl"
    case_file.write_text(json.dumps(line | {"reject": []}))
    found = json.loads(command_line("bench", case_file, "--vocab", llama3.path, "--json"))
    token = found["per_token_us"]
    times = [found["first_mask_us"]["mean"], token["mean"], token["p99"], token["max"]]
    cells.append(row("`maskwright bench`", found["outcomes"]["passes"], token["count"], times))

    def start_up(command: str) -> list[str]:
        time = median(micros(partial(command_line, *command.split())) for _ in range(5))
        return [f"`maskwright {command}`", f"{figure(time / 1e3)} ms"]

    commands = ["--version", f"check {SCHEMA}", f"sample {SCHEMA} -n 1"]
    return rows(cells) + table(["Command", "From start to exit"], map(start_up, commands))

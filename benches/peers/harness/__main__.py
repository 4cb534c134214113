"""Runs the benchmarks, and prints their tables with each target met or missed."""

import argparse
import json
import os
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

from . import corpus, interfaces, operations, plot, report, workloads
from .cases import Line, Llama3, draw, read_lines
from .engines import COLD, ENGINES, LLGUIDANCE, XGRAMMAR, XGRAMMAR_DYNAMIC
from .replay import take_turns

ROOT = Path(__file__).resolve().parents[3]
Sections = Iterator[tuple[str, str]]  # a section's name in docs/performance.md, and its content


@dataclass
class Benchmarks:
    options: argparse.Namespace
    scratch: Path

    @cached_property
    def corpus_file(self) -> Path:
        return Path(self.options.data, "maskbench.jsonl.gz")

    @cached_property
    def lines(self) -> list[Line]:
        return read_lines(self.corpus_file)

    @cached_property
    def llama3(self) -> Llama3:
        return Llama3(self.options.vocabularies / "llama3.tiktoken")

    def generate(self, make: Callable[[list[Line], Path, Path], list[Line]]) -> list[Line]:
        return make(self.lines, ROOT / "grammars", self.options.vocabularies / "grammars")

    def from_rust(self, command: str, every: int = 1, lines: list[Line] | None = None) -> str:
        case_file = self.scratch / "workloads.jsonl"
        case_file.write_text("".join(json.dumps(line) + "\n" for line in lines or []))
        arguments = {
            "vocabularies": self.options.vocabularies,
            "cases": self.corpus_file,
            "workloads": case_file,
            "every": every,
            "slowest": self.options.slowest,
            "rounds": self.options.rounds,
        }
        program = ROOT / "benches/peers/target/release/maskwright-peers"
        flags = [f"--{name}={value}" for name, value in arguments.items()]
        return subprocess.check_output([program, command, *flags], encoding="utf-8")

    def rust(self) -> Sections:
        yield "rust-corpus", self.from_rust("corpus", self.options.every)

    def python(self) -> Sections:
        options = self.options
        cases = [self.llama3.case(line) for line in self.lines[:: options.every]]
        shares = {engine: {case.name for case in cases} for engine in [COLD, LLGUIDANCE]}
        runs = take_turns(cases, shares, self.llama3, options.timeout)
        yield "python-corpus", corpus.whole_tables(runs)

    def sample(self) -> Sections:
        options = self.options
        cases = [self.llama3.case(line) for line in draw(self.lines, options.sample)]
        shares = {engine: {case.name for case in cases} for engine in ENGINES}
        fewer = draw(self.lines, min(options.sample, options.xgrammar_sample))
        shares[XGRAMMAR] = {line["name"] for line in fewer}
        runs = take_turns(cases, shares, self.llama3, options.timeout)
        yield "python-sample", corpus.sample_tables(runs)
        if options.write:
            plot.draw(corpus.own_times(runs), ROOT / "docs/performance.svg")
            report.rewrite(ROOT / "README.md", "headline", corpus.headline(runs))

    def workloads(self) -> Sections:
        lines = self.generate(workloads.beside_peers)
        yield "rust-workloads", self.from_rust("workloads", lines=lines)
        cases = [self.llama3.case(line) for line in lines]
        tools = {case.name for case in cases if case.for_xgrammar}
        shares = {engine: {case.name for case in cases} for engine in [COLD, LLGUIDANCE]}
        shares |= dict.fromkeys([XGRAMMAR_DYNAMIC, XGRAMMAR], tools)
        runs = take_turns(cases, shares, self.llama3, timeout=60)
        yield "python-workloads", operations.workload_tables(runs)

    def operations(self) -> Sections:
        yield "rust-operations", self.from_rust("operations", every=20)
        cases = [self.llama3.case(line) for line in self.lines[::20]]
        shares = {engine: {case.name for case in cases} for engine in [COLD, LLGUIDANCE]}
        runs = take_turns(cases, shares, self.llama3, self.options.timeout)
        yield "python-operations", operations.operation_tables(self.llama3, cases, runs)

    def wide(self) -> Sections:
        job = interfaces.job(ROOT)
        from_rust = self.from_rust("wide", every=10, lines=[*self.generate(workloads.wide), job])
        yield "wide", from_rust + interfaces.tables(job, self.llama3, ROOT, self.scratch)


def provenance(part: str, options: argparse.Namespace) -> str:
    settings = ["sample", "xgrammar_sample", "timeout"] if part == "sample" else []
    settings += ["every"] if part in ["rust", "python"] else []
    flags = "".join(f" --{name.replace('_', '-')} {getattr(options, name):g}" for name in settings)
    processor = platform.processor()
    if sys.platform == "linux":
        lines = (line.partition(":") for line in Path("/proc/cpuinfo").read_text().splitlines())
        facts = {key.strip(): value.strip() for key, _, value in lines}
        if "model name" in facts:
            processor = f"{facts['model name']} (family {facts['cpu family']})"
    rust = subprocess.check_output(["rustc", "--version"], text=True).split()[1]
    return (
        f"\n`benches/peers/run {part}{flags}` on {os.cpu_count()} cores of {processor}, "
        f"{platform.system()}; maskwright {version('maskwright')}, Rust {rust}, "
        f"Python {platform.python_version()}.\n"
    )


PARTS = ["rust", "python", "sample", "workloads", "operations", "wide"]


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="benches/peers/run",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    add = parser.add_argument
    add("parts", nargs="+", choices=[*PARTS, "all"], help="what to measure")
    add("--write", action="store_true", help="rewrite docs/performance.md, its plot and the README")
    for name, holds in [("data", "maskbench.jsonl.gz"), ("vocabularies", "llama3.tiktoken")]:
        default = os.environ.get(f"MASKWRIGHT_{name.upper()}")
        add(f"--{name}", type=Path, default=default, required=not default, help=f"holds {holds}")
    add("--every", type=int, default=1, help="rust, python: take every Nth schema")
    add("--sample", type=int, default=1000, help="sample: how many schemas to draw")
    add("--xgrammar-sample", type=int, default=120, help="of those, for XGrammar's slower mode")
    add("--timeout", type=float, default=5, help="seconds for one engine on one schema")
    add(
        "--slowest", type=int, default=0, help="from Rust, also list this many slow or failed cases"
    )
    add("--rounds", type=int, default=1, help="from Rust, keep each step's least time of so many")
    options = parser.parse_args()
    if options.write and (options.slowest or options.rounds > 1):
        parser.error("--slowest and --rounds are for tuning, and do not go with --write")

    parts = PARTS if "all" in options.parts else options.parts
    readme = ROOT / "README.md"
    has_headline = readme.exists() and "<!-- headline -->" in readme.read_text("utf-8")
    if options.write and "sample" in parts and not has_headline:
        parser.error("README.md has no section from <!-- headline --> to <!-- /headline -->")

    with tempfile.TemporaryDirectory() as scratch:
        benchmarks = Benchmarks(options, Path(scratch))
        for part in parts:
            start = time.monotonic()
            for section, content in getattr(benchmarks, part)():
                content += provenance(part, options)
                print(f"\n## {section}\n\n{content.strip()}", flush=True)
                if options.write:
                    report.rewrite(ROOT / "docs/performance.md", section, content)
            print(f"{part} took {time.monotonic() - start:.0f} s", file=sys.stderr)


if __name__ == "__main__":
    main()

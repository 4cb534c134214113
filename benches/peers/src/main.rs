//! Times maskwright beside llguidance, and prints Markdown tables with each target met or missed.

mod cases;
mod corpus;
mod engines;
mod growth;
mod heap;
mod operations;
mod positions;
mod replay;
mod report;
mod tokenizer;
mod wide;
mod workloads;

use std::path::PathBuf;

use lexopt::prelude::*;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const USAGE: &str = "\
usage: maskwright-peers COMMAND [OPTIONS]

commands:
  corpus       replay JSON Schemas, cold and after prepare(), beside llguidance
  workloads    replay regexes, grammars and tool calls beside llguidance
  operations   time allows, apply_mask, batches and loading; measure memory and growth
  wide         time every feature on one scale

options:
  --vocabularies DIR   holds llama3.tiktoken [default: $MASKWRIGHT_VOCABULARIES]
  --cases FILE         a case file [default: $MASKWRIGHT_DATA/maskbench.jsonl.gz]
  --workloads FILE     the cases of `workloads` and `wide`; benches/peers/run makes them
  --every N            take every Nth case
  --only TEXT          take the cases (wide: the jobs) whose name holds TEXT
  --alone              corpus: leave llguidance out
  --cold               corpus: leave out the runs after prepare() and with key_order any
  --rounds N           replay N times, each cold, and keep the least time of every step.
                       This is for tuning on a busy machine; published figures come from one round
  --slowest N          list the N slowest steps and first masks, and N failures
";

/// What the command line chose.
#[derive(Clone)]
pub struct Options {
    pub vocabularies: PathBuf,
    pub cases: PathBuf,
    pub workloads: PathBuf,
    pub every: usize,
    pub only: String,
    pub alone: bool,
    pub cold: bool,
    pub rounds: usize,
    pub slowest: usize,
}

fn main() -> Result<()> {
    let folder = |variable| PathBuf::from(std::env::var_os(variable).unwrap_or_default());
    let mut options = Options {
        vocabularies: folder("MASKWRIGHT_VOCABULARIES"),
        cases: folder("MASKWRIGHT_DATA").join("maskbench.jsonl.gz"),
        workloads: PathBuf::new(),
        every: 1,
        only: String::new(),
        alone: false,
        cold: false,
        rounds: 1,
        slowest: 0,
    };
    let mut command = String::new();
    let mut parser = lexopt::Parser::from_env();
    while let Some(argument) = parser.next()? {
        match argument {
            Long("vocabularies") => options.vocabularies = parser.value()?.into(),
            Long("cases") => options.cases = parser.value()?.into(),
            Long("workloads") => options.workloads = parser.value()?.into(),
            Long("every") => options.every = parser.value()?.parse::<usize>()?.max(1),
            Long("only") => options.only = parser.value()?.string()?,
            Long("alone") => options.alone = true,
            Long("cold") => options.cold = true,
            Long("rounds") => options.rounds = parser.value()?.parse()?,
            Long("slowest") => options.slowest = parser.value()?.parse()?,
            Long("help") | Short('h') => command.clear(),
            Value(name) => command = name.string()?,
            _ => return Err(argument.unexpected().into()),
        }
    }
    match command.as_str() {
        "corpus" => corpus::run(&options),
        "workloads" => workloads::run(&options),
        "operations" => operations::run(&options),
        "wide" => wide::run(&options),
        _ => {
            eprint!("{USAGE}");
            std::process::exit(2)
        }
    }
}

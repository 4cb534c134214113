//! The `maskwright` command: checks, samples, traces and measures constraints.

mod args;
mod bench;
mod check;
mod diagnostics;
mod encoding;
mod failure;
mod json_cursor;
mod latency;
mod sample;
mod source;
mod stand_in;
mod terminal;
mod tokenizer;
mod trace;

use std::io::{self, BufWriter, ErrorKind, Write};
use std::process::ExitCode;

use clap::Parser;

use crate::args::{Arguments, Command};
use crate::failure::Failure;

fn main() -> ExitCode {
    let command = Arguments::parse().command;
    let out = &mut BufWriter::new(io::stdout().lock());
    let (result, input) = match &command {
        Command::Check(input) => (check::run(input, out), input),
        Command::Sample(args) => (sample::run(args, out), &args.input),
        Command::Trace(args) => (trace::trace(args, out), &args.input),
        Command::Mask(args) => (trace::mask(args, out), &args.input),
        Command::Bench(args) => (bench::run(args, out), &args.input),
    };
    match result.and_then(|()| Ok(out.flush()?)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(Failure::Output(error)) if error.kind() == ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        Err(failure) => failure.report(input.json, out),
    }
}

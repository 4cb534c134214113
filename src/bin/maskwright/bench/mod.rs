//! `maskwright bench`: one pass judges every case, and another times them on cold caches.

mod batch;
mod cases;
mod html;
mod judge;
mod plot;
mod report;
mod timing;

use std::fs::File;
use std::io::Write;
use std::time::Instant;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use maskwright::{Compiler, CompilerOptions};

use self::report::Report;
use crate::args::Bench;
use crate::failure::Failure;
use crate::terminal::write_json;
use crate::tokenizer::Tokenizer;

pub fn run(args: &Bench, out: &mut impl Write) -> Result<(), Failure> {
    let cases = cases::read(&args.input)?;
    let start = Instant::now();
    let tokenizer = Tokenizer::load(args.input.vocab.as_deref())?;
    let threads = args.threads.map(|threads| threads.get().into());
    let cold_compiler = || {
        let options = CompilerOptions { threads, ..CompilerOptions::default() };
        Compiler::with_options(tokenizer.vocabulary.clone(), options)
    };
    let compiler = cold_compiler();
    let load_time = start.elapsed();
    // A path that cannot be written should fail before the long run, not after it.
    let page = args.html.as_ref().map(|path| {
        File::create(path)
            .map_err(|error| Failure::Usage(format!("cannot write {}: {error}", path.display())))
    });
    let page = page.transpose()?;

    let judged = judge::run(cases, args, &tokenizer, compiler);
    let timing = timing::run(&judged, args, &cold_compiler());
    let wants_batch = args.batch.is_some() || args.step_ms.is_some();
    let batch = wants_batch.then(|| batch::run(&judged, args, &cold_compiler())).transpose()?;
    let report = Report::new(args, &tokenizer, load_time, &judged, timing, batch);
    if let Some(mut page) = page {
        page.write_all(html::page(&report).as_bytes())?;
    }
    match args.input.json {
        true => Ok(write_json(out, &report)?),
        false => Ok(write!(out, "{report}")?),
    }
}

/// Shows only on a terminal. It draws between timed steps, and has no thread of its own.
fn progress(what: &'static str, length: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len}, {eta} left");
    ProgressBar::new(length as u64)
        .with_style(style.expect("the template is well-formed"))
        .with_message(what)
        .with_finish(ProgressFinish::AndClear)
}

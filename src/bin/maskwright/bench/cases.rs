//! Reads a case file, a folder, or one schema or grammar.

use std::path::Path;

use flate2::read::MultiGzDecoder;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::args::{Input, Syntax};
use crate::failure::Failure;
use crate::source::{self, Source};

pub struct Case {
    pub source: Source,
    /// None for a plain file, which says nothing of its outputs.
    pub texts: Option<Texts>,
}

#[derive(Default)]
pub struct Texts {
    pub accept: Vec<String>,
    pub reject: Vec<String>,
    pub dead_prefixes: Vec<String>,
}

#[derive(Deserialize)]
struct Line<'a> {
    name: Option<String>,
    #[serde(borrow)]
    schema: &'a RawValue,
    accept: Option<Vec<String>>,
    reject: Option<Vec<String>>,
    dead_prefixes: Option<Vec<String>>,
}

pub fn read(input: &Input) -> Result<Vec<Case>, Failure> {
    let (path, mut cases) = (&input.file, Vec::new());
    if !path.is_dir() {
        read_file(path, input, &mut cases)?;
    } else {
        let entries =
            path.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut files: Vec<_> = entries.map_err(|error| Failure::unreadable(path, &error))?;
        files.sort();
        for file in files.iter().filter(|file| file.is_file()) {
            if source::syntax_of(unzipped(file)).is_some() || is_named_as_cases(file) {
                read_file(file, input, &mut cases)?;
            }
        }
    }
    match cases.is_empty() {
        true => Err(Failure::Invalid(format!("{} holds no cases", path.display()))),
        false => Ok(cases),
    }
}

fn read_file(path: &Path, input: &Input, cases: &mut Vec<Case>) -> Result<(), Failure> {
    let mut bytes = source::read(path)?;
    if bytes.starts_with(b"\x1f\x8b") {
        bytes = source::read_bounded(MultiGzDecoder::new(&bytes[..])).map_err(|error| {
            Failure::Invalid(format!("cannot unzip {}: {error}", path.display()))
        })?;
    }
    let file = Source::decode(path, &bytes, input.syntax.or(source::syntax_of(unzipped(path))))?;
    let lines = || (1..).zip(file.text.lines()).filter(|(_, line)| !line.trim().is_empty());
    // One line with a `schema` and no texts is a response format.
    let first = lines().next().and_then(|(_, line)| serde_json::from_str::<Line>(line).ok());
    let holds_cases =
        first.is_some_and(|line| line.accept.or(line.reject).is_some() || lines().nth(1).is_some());
    if !holds_cases && !is_named_as_cases(path) {
        cases.push(Case { source: file.with_calls(input), texts: None });
        return Ok(());
    }
    for (number, line) in lines() {
        let line: Line = serde_json::from_str(line).map_err(|error| {
            let cause = error.to_string().replace("line 1 column", "column");
            Failure::Invalid(format!("{}: line {number} is no case: {cause}", file.name))
        })?;
        let name = line.name.unwrap_or_else(|| format!("{}:{number}", file.name));
        let texts = Texts {
            accept: line.accept.unwrap_or_default(),
            reject: line.reject.unwrap_or_default(),
            dead_prefixes: line.dead_prefixes.unwrap_or_default(),
        };
        let source = Source {
            name,
            text: line.schema.get().to_owned(),
            syntax: Syntax::Json,
            calls: input.calls.to_library(),
        };
        cases.push(Case { source, texts: Some(texts) });
    }
    Ok(())
}

fn is_named_as_cases(path: &Path) -> bool {
    unzipped(path).extension().is_some_and(|extension| extension == "jsonl")
}

/// The file's name without `.gz`.
fn unzipped(path: &Path) -> &Path {
    let is_zipped = path.extension().is_some_and(|extension| extension == "gz");
    path.file_stem().filter(|_| is_zipped).map_or(path, Path::new)
}

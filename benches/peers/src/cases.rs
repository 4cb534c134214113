//! Case files: a constraint, the texts that it must take, and those that it must not.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use maskwright::ToolFormat;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{Options, Result};

#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    #[default]
    JsonSchema,
    Regex,
    Gbnf,
    Lark,
    Tools,
}

#[derive(Clone, Default)]
pub struct Case {
    pub name: String,
    pub kind: Kind,
    pub source: String,
    /// How the calls of tools are written.
    pub format: ToolFormat,
    /// The same constraint in llguidance's own form, where it does not read `source`.
    pub for_llguidance: Option<String>,
    /// The valid texts, as tokens.
    pub accept: Vec<Vec<u32>>,
    pub reject: Vec<Vec<u32>>,
}

impl Case {
    pub fn schema(source: &str, accept: Vec<Vec<u32>>) -> Self {
        Self { source: source.to_owned(), accept, ..Self::default() }
    }

    /// The name up to a slash.
    pub fn group(&self) -> &str {
        self.name.split_once('/').map_or(&self.name, |(group, _)| group)
    }
}

#[derive(Deserialize)]
struct Line {
    name: String,
    #[serde(default)]
    kind: Kind,
    /// A schema as it stands, or any source as a string.
    schema: Box<RawValue>,
    format: Option<String>,
    for_llguidance: Option<String>,
    accept: Vec<String>,
    #[serde(default)]
    reject: Vec<String>,
}

/// The chosen cases, in file order, with their texts split into tokens.
pub fn read(path: &Path, options: &Options, split: impl Fn(&str) -> Vec<u32>) -> Result<Vec<Case>> {
    let file = File::open(path).map_err(|error| format!("{}: {error}", path.display()))?;
    let content: Box<dyn Read> = match path.extension() {
        Some(extension) if extension == "gz" => Box::new(flate2::read::GzDecoder::new(file)),
        _ => Box::new(file),
    };
    let mut cases = Vec::new();
    for line in BufReader::new(content).lines().step_by(options.every) {
        let line: Line = serde_json::from_str(&line?)?;
        if line.name.contains(&options.only) {
            let source = line.schema.get();
            cases.push(Case {
                name: line.name,
                kind: line.kind,
                source: serde_json::from_str(source).unwrap_or_else(|_| source.to_owned()),
                format: line.format.map(|name| name.parse()).transpose()?.unwrap_or_default(),
                for_llguidance: line.for_llguidance,
                accept: line.accept.iter().map(|text| split(text)).collect(),
                reject: line.reject.iter().map(|text| split(text)).collect(),
            });
        }
    }
    if cases.is_empty() { Err("no case was chosen".into()) } else { Ok(cases) }
}

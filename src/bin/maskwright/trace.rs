//! `maskwright trace` and `maskwright mask`: both follow a text through the masks.

use std::io::Write;

use maskwright::{Compiler, Matcher, Vocabulary};
use serde::Serialize;
use serde_json::{Value, json};

use crate::args::{Budget, Input, Mask, Trace};
use crate::failure::Failure;
use crate::source::{Source, warnings};
use crate::terminal::{Table, counted, quoted, shortened, write_json};
use crate::tokenizer::{Tokenizer, allowed, count_allowed};
use crate::{diagnostics, latency};

const EXAMPLES: usize = 5;
const LISTED: usize = 50;

#[derive(Serialize)]
struct Step {
    token: u32,
    text: String,
    allowed: usize,
    examples: Vec<u32>,
    time_us: f64,
    accepted: bool,
}

/// What the grammar takes at the byte where a text goes wrong or ends too soon.
#[derive(Serialize)]
struct Expectation {
    offset: usize,
    expected_bytes: Vec<u8>,
    forced: String,
    may_end: bool,
    /// The grammar takes the refused token, and only the token budget does not.
    over_budget: bool,
}

struct Walk {
    vocabulary: Vocabulary,
    matcher: Matcher,
    /// Ends with the refused token, if there is one.
    steps: Vec<Step>,
}

pub fn trace(args: &Trace, out: &mut impl Write) -> Result<(), Failure> {
    let walk = Walk::new(&args.input, &args.budget, &args.text)?;
    let is_valid = !walk.is_refused() && walk.matcher.is_complete();
    let verdict = match walk.is_refused() {
        true => "refused",
        false if is_valid => "complete",
        false => "incomplete",
    };
    let expectation = (!is_valid).then(|| walk.expectation()).transpose()?;
    if args.input.json {
        let result = json!({
            "ok": is_valid,
            "verdict": verdict,
            "steps": walk.steps,
            "expectation": expectation,
            "warnings": walk.warnings(),
        });
        write_json(out, &result)?;
    } else {
        writeln!(out, "{}", walk.table())?;
        match expectation {
            None => writeln!(out, "complete, in {}", counted(walk.steps.len(), "token"))?,
            Some(expectation) => writeln!(out, "{verdict} {}", expectation.describe(&args.text))?,
        }
    }
    if is_valid { Ok(()) } else { Err(Failure::Reported) }
}

pub fn mask(args: &Mask, out: &mut impl Write) -> Result<(), Failure> {
    let mut walk = Walk::new(&args.input, &args.budget, &args.prefix)?;
    if walk.is_refused() {
        let place = walk.expectation()?.describe(&args.prefix);
        return Err(Failure::Invalid(format!("the prefix is refused {place}")));
    }
    let Walk { vocabulary, matcher, .. } = &mut walk;
    let mut mask = vec![0; vocabulary.mask_words()];
    matcher.fill_mask(&mut mask)?;
    let count = count_allowed(&mask);
    if args.input.json {
        let token =
            |id| json!({"id": id, "text": String::from_utf8_lossy(vocabulary.token_bytes(id))});
        let result = json!({
            "ok": true,
            "allowed": count,
            "size": vocabulary.size(),
            "may_end": matcher.is_complete(),
            "tokens": allowed(&mask).map(token).collect::<Vec<_>>(),
            "warnings": walk.warnings(),
        });
        return Ok(write_json(out, &result)?);
    }
    let ending = if matcher.is_complete() { "; the output may end here" } else { "" };
    writeln!(out, "{count} of {} tokens are allowed{ending}", vocabulary.size())?;
    let listed = if args.all { count } else { LISTED };
    for token in allowed(&mask).take(listed) {
        writeln!(out, "{token:>7}  {}", quoted(vocabulary.token_bytes(token)))?;
    }
    if count > listed {
        writeln!(out, "and {} more, which --all lists", count - listed)?;
    }
    Ok(())
}

impl Walk {
    fn new(input: &Input, budget: &Budget, text: &str) -> Result<Self, Failure> {
        let source = Source::read(input)?;
        let tokenizer = Tokenizer::load(input.vocab.as_deref())?;
        let vocabulary = tokenizer.vocabulary.clone();
        let compiled =
            source.compile(&Compiler::new(vocabulary.clone()), &input.schema.to_library());
        let grammar = source.admit(compiled, input)?;
        let (mut matcher, mut steps) = (budget.matcher(&grammar)?, Vec::new());
        let mut mask = vec![0; vocabulary.mask_words()];
        for token in tokenizer.split_for(&grammar, text.as_bytes())? {
            let (time, accepted) = latency::step(&mut matcher, &mut mask, token)?;
            steps.push(Step {
                token,
                text: String::from_utf8_lossy(vocabulary.token_bytes(token)).into_owned(),
                allowed: count_allowed(&mask),
                examples: examples(&mask, &vocabulary),
                time_us: latency::microseconds(time),
                accepted,
            });
            if !accepted {
                break;
            }
        }
        Ok(Self { vocabulary, matcher, steps })
    }

    fn is_refused(&self) -> bool {
        self.steps.last().is_some_and(|step| !step.accepted)
    }

    fn warnings(&self) -> Value {
        diagnostics::to_json(warnings(self.matcher.grammar()))
    }

    /// Goes on into the refused token, to the very byte at fault. That takes a matcher with no
    /// budget, which would count each byte as a token.
    fn expectation(&self) -> Result<Expectation, Failure> {
        let (mut matcher, mut offset) = (self.matcher.grammar().matcher(), 0);
        let mut over_budget = false;
        for step in &self.steps {
            let bytes = self.vocabulary.token_bytes(step.token);
            if step.accepted {
                matcher.accept(step.token)?;
                offset += bytes.len();
            } else if matcher.allows(step.token)? {
                over_budget = true;
            } else {
                for &byte in bytes {
                    match self.vocabulary.tokenize(&[byte]) {
                        Some(single) if matcher.accept(single[0])? => offset += 1,
                        _ => break,
                    }
                }
            }
        }
        Ok(Expectation {
            offset,
            expected_bytes: matcher.expected_bytes()?,
            forced: String::from_utf8_lossy(&matcher.forced_bytes()?).into_owned(),
            may_end: matcher.is_complete(),
            over_budget,
        })
    }

    fn table(&self) -> Table {
        let show = |&token: &u32| shortened(&quoted(self.vocabulary.token_bytes(token)), 24);
        let row = |step: &Step| {
            vec![
                show(&step.token) + if step.accepted { "" } else { " refused" },
                step.examples.iter().map(show).collect::<Vec<_>>().join(" "),
                step.allowed.to_string(),
                latency::figure(step.time_us),
            ]
        };
        let rows = self.steps.iter().map(row).collect();
        Table {
            header: &["token", "examples of what was allowed", "allowed", "µs"],
            first_figure: 2,
            rows,
        }
    }
}

/// Common words have low ids and say more than single bytes or white space do.
fn examples(mask: &[u32], vocabulary: &Vocabulary) -> Vec<u32> {
    let mut tokens: Vec<u32> = allowed(mask).take(1000).collect();
    tokens.sort_by_key(|&token| {
        let text = vocabulary.token_bytes(token);
        (!text.iter().all(u8::is_ascii_graphic), std::cmp::Reverse(text.len().min(3)))
    });
    tokens.truncate(EXAMPLES);
    tokens
}

impl Expectation {
    fn describe(&self, text: &str) -> String {
        let before =
            String::from_utf8_lossy(&text.as_bytes()[self.offset.saturating_sub(24)..self.offset]);
        let after = match before.trim_matches('\u{fffd}') {
            "" => String::new(),
            before => format!(", after {}", quoted(before.as_bytes())),
        };
        let cause = match self.over_budget {
            true => "the next token leaves no room to finish within --max-tokens".into(),
            false => format!("expected {}", self.choices()),
        };
        format!("at byte {}{after}: {cause}", self.offset)
    }

    fn choices(&self) -> String {
        let mut choices = Vec::new();
        if self.forced.chars().count() > 1 {
            choices.push(quoted(shortened(&self.forced, 60).as_bytes()));
        } else {
            for run in self.expected_bytes.chunk_by(|a, b| a + 1 == *b) {
                match run {
                    [first, _, _, .., last] => {
                        choices.push(format!("{} to {}", quoted(&[*first]), quoted(&[*last])))
                    }
                    _ => choices.extend(run.chunks(1).map(quoted)),
                }
            }
        }
        choices.extend(self.may_end.then(|| "the end".to_owned()));
        if choices.is_empty() { "a special token".into() } else { choices.join(", ") }
    }
}

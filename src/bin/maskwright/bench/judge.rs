//! Gives each case its outcome, and splits or draws the texts that will be timed.

use indicatif::ProgressIterator;
use maskwright::{Compiler, ErrorKind, Grammar, JsonOptions, KeyOrder};
use serde::Serialize;

use super::cases::{Case, Texts};
use crate::args::Bench;
use crate::failure::Failure;
use crate::latency;
use crate::source::{Source, require_schema};
use crate::stand_in::{StandIn, plan_compiler};
use crate::terminal::shortened;
use crate::tokenizer::Tokenizer;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    AcceptsInvalid,
    RejectsValid,
    Refused,
    Passes,
}

pub struct Judged {
    pub source: Source,
    pub outcome: Outcome,
    /// The error, or the text that went the wrong way.
    pub cause: String,
    /// The tokens of each valid text.
    pub outputs: Vec<Vec<u32>>,
    pub is_drawn: bool,
}

struct Judge<'a> {
    args: &'a Bench,
    tokenizer: &'a Tokenizer,
    compiler: Compiler,
    planner: Compiler,
    options: JsonOptions,
}

/// How far a text gets through the masks.
#[derive(PartialEq, Eq)]
enum Reach {
    Refused,
    Incomplete,
    Complete,
}

pub fn run(
    cases: Vec<Case>,
    args: &Bench,
    tokenizer: &Tokenizer,
    compiler: Compiler,
) -> Vec<Judged> {
    // The order of a text's keys says nothing of its validity.
    let key_order = args.input.schema.key_order.unwrap_or(KeyOrder::Any);
    let options = JsonOptions { key_order, ..args.input.schema.to_library() };
    let judge = Judge { args, tokenizer, compiler, planner: plan_compiler(), options };
    let progress = super::progress("checking", cases.len());
    cases.into_iter().progress_with(progress).map(|case| judge.case(case)).collect()
}

impl Judge<'_> {
    fn case(&self, Case { source, texts }: Case) -> Judged {
        let compiled = source.compile(&self.compiler, &self.options);
        let compiled =
            if texts.is_some() { compiled.map_err(Into::into) } else { require_schema(compiled) };
        let mut judged = Judged {
            source,
            outcome: Outcome::Passes,
            cause: String::new(),
            outputs: Vec::new(),
            is_drawn: false,
        };
        match compiled {
            Ok(grammar) => self.texts(&grammar, &texts.unwrap_or_default(), &mut judged),
            Err(refusal)
                if refusal.kind == ErrorKind::Unsatisfiable
                    && texts.is_some_and(|texts| texts.accept.is_empty()) => {}
            Err(refusal) => judged.fail(Outcome::Refused, &refusal.faults[0].to_string()),
        }
        judged
    }

    fn texts(&self, grammar: &Grammar, texts: &Texts, judged: &mut Judged) {
        for text in &texts.accept {
            match self.follow(grammar, text) {
                Ok((Reach::Complete, tokens)) => judged.outputs.push(tokens),
                _ => judged.fail(Outcome::RejectsValid, text),
            }
        }
        let reach =
            |text: &str| self.follow(grammar, text).map_or(Reach::Refused, |(reach, _)| reach);
        let completed = texts.reject.iter().filter(|text| reach(text) == Reach::Complete);
        let alive = texts.dead_prefixes.iter().filter(|text| reach(text) != Reach::Refused);
        completed.chain(alive).for_each(|text| judged.fail(Outcome::AcceptsInvalid, text));

        if texts.accept.is_empty() && texts.reject.is_empty() && self.args.draw > 0 {
            let mut stand_in =
                StandIn::new(&judged.source, &self.options, &self.planner, self.args.seed);
            let draw = |_| stand_in.compose(&grammar.matcher(), self.tokenizer).ok();
            judged.outputs = (0..self.args.draw).map_while(draw).collect();
            judged.is_drawn = true;
        }
    }

    fn follow(&self, grammar: &Grammar, text: &str) -> Result<(Reach, Vec<u32>), Failure> {
        let tokens = self.tokenizer.split_for(grammar, text.as_bytes())?;
        let mut matcher = grammar.matcher();
        let mut mask = vec![0; self.tokenizer.vocabulary.mask_words()];
        for &token in &tokens {
            if !latency::step(&mut matcher, &mut mask, token)?.1 {
                return Ok((Reach::Refused, tokens));
            }
        }
        Ok((if matcher.is_complete() { Reach::Complete } else { Reach::Incomplete }, tokens))
    }
}

impl Judged {
    /// Keeps the first cause of the gravest outcome.
    fn fail(&mut self, outcome: Outcome, cause: &str) {
        if outcome < self.outcome {
            (self.outcome, self.cause) = (outcome, shortened(cause, 400));
        }
    }
}

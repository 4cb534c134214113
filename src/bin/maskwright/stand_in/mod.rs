//! A seeded stand-in for a model.
//!
//! Like a model, it has a text in mind and the masks have the last word. It plans that text byte
//! by byte under a compiler of its own, so that planning warms none of the caches being timed, and
//! then splits it as the tokenizer would.

mod pen;
mod phrases;

use fastrand::Rng;
use maskwright::{
    Compiler, Grammar, JsonOptions, KeyOrder, MatchError, Matcher, MatcherOptions, ToolChoice,
    ToolOptions,
};

use self::pen::Pen;
use self::phrases::Phrases;
use crate::args::Syntax;
use crate::failure::Failure;
use crate::source::Source;
use crate::tokenizer::{Tokenizer, byte_vocabulary};

/// A text that runs on is begun again, in more of a hurry and with more room.
const ATTEMPTS: u32 = 30;
/// The attempt at which chance gives way to a token budget, where the grammar takes one.
const BUDGETED_ATTEMPT: u32 = 3;
const FIRST_ROOM: usize = 2048;

pub struct StandIn {
    /// None if the constraint names tokens, which the planning compiler lacks.
    plan_grammar: Option<Grammar>,
    /// Calls alone, which a model that was given tools would rather write than free text.
    call_grammar: Option<Grammar>,
    phrases: Phrases,
    is_json: bool,
    random: Rng,
}

pub fn plan_compiler() -> Compiler {
    Compiler::new(byte_vocabulary())
}

impl StandIn {
    pub fn new(source: &Source, options: &JsonOptions, planner: &Compiler, seed: u64) -> Self {
        // Declared keys in their declared order read best, but some schemas need other keys.
        let tidy =
            JsonOptions { extra_keys: false, key_order: KeyOrder::Ordered, ..options.clone() };
        let plan_grammar =
            source.compile(planner, &tidy).or_else(|_| source.compile(planner, options));
        let call_grammar = source.calls.clone().and_then(|calls| {
            let options = ToolOptions { tool_choice: ToolChoice::Required, json: tidy, ..calls };
            planner.tools(&source.text, &options).ok()
        });
        Self {
            call_grammar,
            plan_grammar: plan_grammar.ok(),
            phrases: Phrases::new(source),
            is_json: source.syntax == Syntax::Json,
            random: Rng::with_seed(seed),
        }
    }

    /// The tokens of one whole output from `start`, without a stop token.
    pub fn compose(&mut self, start: &Matcher, tokenizer: &Tokenizer) -> Result<Vec<u32>, Failure> {
        let mut plan = Vec::new();
        for grammar in [self.call_grammar.clone(), self.plan_grammar.clone()].into_iter().flatten()
        {
            let bytes: Vec<u8> =
                self.finish(&grammar.matcher(), &[])?.iter().map(|&byte| byte as u8).collect();
            // Where the vocabulary lacks a byte, the text is written straight in its tokens.
            plan = tokenizer.split_for(start.grammar(), &bytes).unwrap_or_default();
            if start.fork().validate(&plan)? == plan.len() {
                break;
            }
        }
        let mut matcher = start.fork();
        let mut kept = 0;
        while kept < plan.len() && matcher.accept(plan[kept])? {
            kept += 1;
        }
        plan.truncate(kept);
        if !(matcher.is_complete() && self.plan_grammar.is_some()) {
            plan.extend(self.finish(&matcher, &plan)?);
        }
        Ok(plan)
    }

    /// The tokens that complete an output of which `start` has taken `written`.
    fn finish(&mut self, start: &Matcher, written: &[u32]) -> Result<Vec<u32>, Failure> {
        let mut failure = Failure::Invalid("found no output of less than a megabyte".into());
        for attempt in 0..ATTEMPTS {
            let mut write = |matcher, attempt, room| {
                let random = self.random.fork();
                Pen::new(matcher, written, &self.phrases, self.is_json, random, attempt).write(room)
            };
            if attempt == BUDGETED_ATTEMPT
                && written.is_empty()
                && let Some(tight) = tightest(start.grammar())
                && let Some(tokens) = write(tight, 0, usize::MAX)?
            {
                return Ok(tokens);
            }
            match write(start.fork(), attempt, FIRST_ROOM << (attempt / 3)) {
                Ok(Some(tokens)) => return Ok(tokens),
                Ok(None) => {}
                // Another attempt may avoid the byte that the vocabulary lacks.
                Err(error @ MatchError::NoToken) => failure = error.into(),
                Err(error) => return Err(error.into()),
            }
        }
        Err(failure)
    }
}

/// A matcher under the least budget that the grammar takes: every path through it ends soon.
fn tightest(grammar: &Grammar) -> Option<Matcher> {
    let within =
        |max_tokens| grammar.matcher_with(&MatcherOptions { max_tokens, stop_tokens: None });
    match within(Some(0)) {
        Err(MatchError::BudgetTooSmall { least: least @ Some(_), .. }) => within(least).ok(),
        _ => None,
    }
}

//! General grammars: regexes, choices, GBNF and Lark, all read into one form and run by one parser.
//!
//! A reader builds [`rules`]. `simplify` prunes them, `lift` finds the parts that are best run as
//! automata, and `network` lays out the rest for the [`parser`], whose stacks live in a `chart`.

mod analysis;
mod chart;
mod components;
pub(crate) mod fence;
pub(crate) mod gbnf;
pub(crate) mod lark;
mod lift;
mod network;
pub(crate) mod parser;
pub(crate) mod regex;
pub(crate) mod rules;
mod shape;
mod simplify;
mod source;
pub(crate) mod stops;
pub(crate) mod tokens;
mod words;

use std::sync::Arc;

use self::tokens::TokenRanges;
use crate::automaton::dfa::Dfa;
use crate::automaton::language::Language;
use crate::automaton::text::UNBOUNDED;
use crate::error::CompileError;
use crate::limits::Fuel;

/// What a grammar needs from the compiler that it is compiled by.
pub(crate) trait Host {
    /// The token that is spelled `text`, special or not.
    fn token(&self, text: &str) -> Option<u32>;

    /// The tokens that add text to the output.
    fn text_tokens(&self) -> &TokenRanges;

    /// Those and the special tokens.
    fn all_tokens(&self) -> &TokenRanges;

    /// The one copy of an automaton, by whose address masks are cached.
    fn share(&self, dfa: Arc<Dfa>) -> Arc<Dfa>;

    /// All texts of an automaton, which is shared.
    fn language(&self, dfa: Dfa) -> Language {
        Language { dfa: self.share(Arc::new(dfa)), min: 0, max: UNBOUNDED }
    }

    /// Compiles a JSON Schema, and gives the index for [`rules::Rules::machine`].
    fn json(&mut self, schema: &str, fuel: &mut Fuel) -> Result<u32, CompileError>;
}

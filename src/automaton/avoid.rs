//! The texts that hold none of some words.

use super::dfa::Dfa;
use super::nfa::Nfa;
use super::ranges::EVERY_CHAR;
use crate::error::CompileError;
use crate::limits::Fuel;

impl Dfa {
    /// The texts that hold none of `words`, and end in none of `endings`.
    pub fn avoiding(
        words: &[String],
        endings: &[String],
        fuel: &mut Fuel,
    ) -> Result<Self, CompileError> {
        let mut nfa = Nfa::new();
        let [start, found, ended] = [(); 3].map(|()| nfa.add_state());
        nfa.add_chars(start, &[EVERY_CHAR], start);
        nfa.add_chars(found, &[EVERY_CHAR], found);
        nfa.set_accepting(found);
        nfa.set_accepting(ended);
        let words = words.iter().map(|word| (word, found));
        for (word, end) in words.chain(endings.iter().map(|word| (word, ended))) {
            fuel.spend(8 * word.len())?;
            nfa.add_text(start, word, end);
        }
        nfa.determinize(start, fuel)?.complement(fuel)
    }
}

//! The parts that structural tags and model formats are both made of, as parser rules.

use std::sync::Arc;

use super::constraint::{Syntax, Wrapped};
use super::fields::string;
use super::output::{Callee, Mark, Marks};
use crate::automaton::dfa::Dfa;
use crate::automaton::language::Language;
use crate::automaton::text::UNBOUNDED;
use crate::byte_set::ByteSet;
use crate::document::Value;
use crate::error::CompileError;
use crate::grammar::rules::{ExprId, Rules};
use crate::grammar::{Host, fence, gbnf, lark, regex};
use crate::interner::Interner;
use crate::json::tagged::style::Style;
use crate::limits::Fuel;
use crate::vocab::Vocabulary;

/// Names that still share a start after this many forks are read side by side.
const DEEPEST_FORK: usize = 24;

/// How a value is written, where that differs from the compile's options.
#[derive(Clone, Copy, Default)]
pub(crate) struct Writing<'a> {
    pub style: Option<&'static Style>,
    pub any_order: bool,
    pub max_whitespace: Option<u32>,
    /// What no string may hold.
    pub excludes: &'a [&'a str],
}

/// What tags need from the compiler, beyond what any grammar does.
pub(crate) trait TagHost: Host {
    fn vocabulary(&self) -> &Vocabulary;

    fn interner(&self) -> &Interner;

    /// Compiles a schema. Gives the index for [`Rules::machine`], and whether the value may be
    /// written as nothing at all.
    fn value(
        &mut self,
        wrapped: Wrapped<'_>,
        writing: Writing,
        fuel: &mut Fuel,
    ) -> Result<(u32, bool), CompileError>;
}

pub(crate) struct Builder<'a> {
    pub rules: Rules,
    pub marks: Marks,
    pub(super) host: &'a mut dyn TagHost,
    pub(super) fuel: &'a mut Fuel,
    /// The first and the last bytes of the special tokens' names, and the longest name.
    special_names: (ByteSet, ByteSet, usize),
}

impl<'a> Builder<'a> {
    pub fn new(host: &'a mut dyn TagHost, fuel: &'a mut Fuel) -> Self {
        let (mut firsts, mut lasts, mut longest) = (ByteSet::EMPTY, ByteSet::EMPTY, 0);
        for (name, _) in host.vocabulary().special_tokens() {
            if let bytes @ [first, ..] = name.as_bytes() {
                firsts.insert(*first);
                lasts.insert(bytes[bytes.len() - 1]);
                longest = longest.max(bytes.len());
            }
        }
        let special_names = (firsts, lasts, longest);
        Self { rules: Rules::default(), marks: Marks::default(), host, fuel, special_names }
    }

    /// The longest special token that `text` starts with, and its length.
    fn special_at(&self, text: &str) -> Option<(u32, usize)> {
        let ((firsts, lasts, longest), bytes) = (&self.special_names, text.as_bytes());
        bytes.first().filter(|&&first| firsts.contains(first))?;
        let ends = (1..=text.len().min(*longest)).filter(|&end| lasts.contains(bytes[end - 1]));
        let vocabulary = self.host.vocabulary();
        ends.rev().find_map(|end| Some((vocabulary.special_token(text.get(..end)?)?, end)))
    }

    /// The special token or else the character that `text` starts with.
    fn first_unit<'t>(&self, text: &'t str) -> &'t str {
        let character = || text.chars().next().map_or(0, char::len_utf8);
        &text[..self.special_at(text).map_or_else(character, |(_, length)| length)]
    }

    /// `text`, with each special token in it as that token or spelled out.
    pub(super) fn literal(&mut self, text: &str) -> ExprId {
        let (mut parts, mut done) = (Vec::new(), 0);
        for (at, _) in text.char_indices() {
            if at >= done
                && let Some((token, length)) = self.special_at(&text[at..])
            {
                parts.push(self.rules.literal(&text[done..at]));
                done = at + length;
                let spellings = [self.token(token), self.rules.literal(&text[at..done])];
                parts.push(self.rules.choice(spellings));
            }
        }
        parts.push(self.rules.literal(&text[done..]));
        self.rules.sequence(parts)
    }

    pub(super) fn token(&mut self, token: u32) -> ExprId {
        self.rules.tokens(std::iter::once(token).collect())
    }

    /// One of several literals, each with what follows it. They are laid out as a trie, so that a
    /// step costs the same for any number of them.
    pub(super) fn dispatch(&mut self, mut options: Vec<(&str, ExprId)>) -> ExprId {
        options.sort_unstable();
        self.fork(&mut options, 0)
    }

    fn fork(&mut self, mut options: &mut [(&str, ExprId)], depth: usize) -> ExprId {
        let mut branches = Vec::new();
        while let Some(&(first, then)) = options.first() {
            let unit = self.first_unit(first);
            let count = match unit.is_empty() || depth == DEEPEST_FORK {
                true => 1,
                false => options.partition_point(|option| option.0.starts_with(unit)),
            };
            let group;
            (group, options) = options.split_at_mut(count);
            let (shared, then) = match group {
                [_] => (first, then),
                _ => {
                    let length = self.shared_length(first, group[count - 1].0);
                    group.iter_mut().for_each(|option| option.0 = &option.0[length..]);
                    (&first[..length], self.fork(group, depth + 1))
                }
            };
            let shared = self.literal(shared);
            branches.push(self.rules.sequence([shared, then]));
        }
        self.rules.choice(branches)
    }

    /// How much two texts share at their start, without cutting a special token of the first.
    fn shared_length(&self, first: &str, last: &str) -> usize {
        let mut length = 0;
        while let unit = self.first_unit(&first[length..])
            && !unit.is_empty()
            && last[length..].starts_with(unit)
        {
            length += unit.len();
        }
        length
    }

    /// The texts in which none of `words` starts, even if `follower` comes next.
    pub(super) fn avoiding(
        &mut self,
        words: &[&str],
        follower: &str,
    ) -> Result<Arc<Dfa>, CompileError> {
        self.host.interner().avoiding(words, follower, self.fuel)
    }

    /// Free text of at most `max` characters, which is read back as `mark` says.
    pub(super) fn text(&mut self, dfa: Arc<Dfa>, max: u32, mark: Mark) -> ExprId {
        let text = self.rules.automaton(Language { dfa, min: 0, max });
        self.marked(mark, text)
    }

    /// White space of at most `max` bytes.
    pub(super) fn gap(&mut self, max: u32) -> Result<ExprId, CompileError> {
        let dfa = self.host.interner().pattern("^[ \t\r\n]*$", self.fuel)?.dfa;
        Ok(self.rules.automaton(Language { dfa, min: 0, max }))
    }

    pub(super) fn value(
        &mut self,
        wrapped: Wrapped<'_>,
        writing: Writing,
    ) -> Result<(u32, ExprId), CompileError> {
        let (index, may_be_empty) = self.host.value(wrapped, writing, self.fuel)?;
        let machine = self.rules.machine(index);
        Ok((index, self.rules.repeat(machine, u32::from(!may_be_empty), 1)))
    }

    pub(super) fn grammar(
        &mut self,
        syntax: Syntax,
        source: Value<'_>,
    ) -> Result<ExprId, CompileError> {
        let text = string(source)?;
        let Self { rules, host, fuel, .. } = self;
        let root = match syntax {
            Syntax::Regex => regex::read(text, rules, *host, fuel),
            Syntax::Lark => lark::read(text, rules, *host, fuel),
            Syntax::Gbnf => gbnf::read(text, rules, *host, fuel),
        };
        root.map_err(|error| in_string(source, error))
    }

    /// The texts of a grammar that do not hold `fence`.
    pub(super) fn grammar_without(
        &mut self,
        syntax: Syntax,
        source: Value<'_>,
        fence: &str,
    ) -> Result<ExprId, CompileError> {
        let outer = std::mem::take(&mut self.rules);
        let root = self.grammar(syntax, source);
        let own = std::mem::replace(&mut self.rules, outer);
        fence::without((&own, root?), fence, &mut self.rules, self.host, self.fuel)
            .map_err(|error| source.blame(error))
    }

    pub(super) fn mark(&mut self, mark: Mark) -> ExprId {
        self.marks.rule(mark, &mut self.rules)
    }

    pub(super) fn marked(&mut self, mark: Mark, body: ExprId) -> ExprId {
        let parts = [self.mark(mark), body, self.mark(Mark::Markup)];
        self.rules.sequence(parts)
    }

    /// `body` as the arguments of a call, which counts once [`Mark::Done`] follows.
    pub(super) fn arguments(&mut self, callee: Callee, body: ExprId) -> ExprId {
        let mark = self.marks.add_callee(callee);
        self.marked(mark, body)
    }

    /// `item (separator item)*`
    pub(super) fn separated(&mut self, item: ExprId, separator: ExprId) -> ExprId {
        let next = self.rules.sequence([separator, item]);
        let rest = self.rules.repeat(next, 0, UNBOUNDED);
        self.rules.sequence([item, rest])
    }
}

/// Moves an error in the text of a JSON string to that string.
pub(super) fn in_string(string: Value<'_>, error: CompileError) -> CompileError {
    error.map(|fault| {
        if let Some(pointer) = fault.pointer.take() {
            fault.message += &format!(", at #{} of the string", pointer.escape_debug());
        } else if let Some(at) = fault.position {
            fault.message += &format!(", in line {}, column {} of the string", at.line, at.column);
        }
        string.locate(fault);
    })
}

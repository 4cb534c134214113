//! Reads text, reasoning and calls back from the tokens that a matcher took.
//!
//! A grammar has *marks* where one kind of span ends and another begins. For masks they match
//! nothing, and so cost nothing. For reading, the same rules are laid out again with each mark as a
//! token beyond the vocabulary, and the marks are found that make the output parse.

use std::cmp::Reverse;
use std::sync::Arc;

use crate::automaton::spelling::plain_string;
use crate::bits::ones_in;
use crate::error::MatchError;
use crate::grammar::parser::Parser;
use crate::grammar::rules::{ExprId, Rules};
use crate::json::tagged::Arguments;
use crate::mask::machine::Machine;
use crate::vocab::Vocabulary;

/// An ambiguous tag is read in at most this many ways at once.
const MAX_READINGS: usize = 64;

/// What a matcher has read so far.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Output {
    /// All that is neither reasoning, a call nor the format's markup. Beside reasoning or calls,
    /// it has no white space at its ends.
    pub text: String,
    /// The thinking section, with no white space at its ends.
    pub reasoning: String,
    /// The calls that are finished.
    pub calls: Vec<ToolCall>,
}

/// One call of a tool.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ToolCall {
    /// The tool's name. Under a structural tag, it is the tag's `begin`.
    pub name: String,
    /// The arguments as JSON text, however the format writes them.
    pub arguments: String,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mark {
    Markup,
    Text,
    Reasoning,
    /// The calls whose arguments have been read are whole.
    Done,
    /// The arguments of the callee with this index.
    Arguments(usize),
}

const PLAIN_MARKS: [Mark; 4] = [Mark::Markup, Mark::Text, Mark::Reasoning, Mark::Done];

pub(super) struct Callee {
    pub name: String,
    pub span: Span,
}

/// What the span of a call's arguments holds.
pub(super) enum Span {
    /// A text of the machine with this index.
    Machine(u32),
    /// A custom tool's input, as it is or as the inside of a JSON string.
    RawInput,
    EscapedInput,
}

#[derive(Default)]
pub(crate) struct Marks {
    rules: Vec<(Mark, ExprId)>,
    callees: Vec<Callee>,
}

impl Marks {
    pub(super) fn add_callee(&mut self, callee: Callee) -> Mark {
        self.callees.push(callee);
        Mark::Arguments(self.callees.len() - 1)
    }

    /// The rule that stands for `mark`. Each callee's is asked for once.
    pub(super) fn rule(&mut self, mark: Mark, rules: &mut Rules) -> ExprId {
        let marks = if self.rules.is_empty() { &PLAIN_MARKS[..] } else { &[] };
        let plain = PLAIN_MARKS.iter().position(|&plain| plain == mark);
        for &mark in marks.iter().chain(plain.is_none().then_some(&mark)) {
            let rule = rules.declare();
            rules.define(rule, ExprId::EMPTY);
            self.rules.push((mark, rule));
        }
        self.rules[plain.unwrap_or(self.rules.len() - 1)].1
    }

    /// Turns the marks in `rules` into tokens, for the parser that [`read`](Self::read) takes.
    pub fn reveal(&self, rules: &mut Rules, vocabulary: &Vocabulary) {
        for (token, &(_, rule)) in (32 * vocabulary.mask_words() as u32..).zip(&self.rules) {
            let token = rules.tokens(std::iter::once(token).collect());
            rules.define(rule, token);
        }
    }

    pub fn memory_bytes(&self) -> usize {
        let names = self.callees.iter().map(|callee| size_of::<Callee>() + callee.name.len());
        size_of_val(&*self.rules) + names.sum::<usize>()
    }

    /// `None` if the tokens can be read in too many ways.
    pub fn read(
        &self,
        parser: &Parser<Arguments>,
        machines: &[Arc<Arguments>],
        vocabulary: &Vocabulary,
        tokens: &[u32],
        stop: Option<u32>,
    ) -> Result<Option<Output>, MatchError> {
        let mut search = Search {
            parser,
            marks: self,
            store: Default::default(),
            row: vec![0; vocabulary.mask_words() + self.rules.len().div_ceil(32)],
            words: vocabulary.mask_words(),
            trail: Vec::new(),
        };
        let Some((bytes, marks)) = search.run(vocabulary, tokens, stop)? else { return Ok(None) };
        let (mut output, mut unfinished) = (Output::default(), Vec::new());
        let ends = marks.iter().skip(1).map(|mark| mark.1).chain([bytes.len()]);
        for (&(mark, start), end) in marks.iter().zip(ends) {
            let span = whole_characters(&bytes[start..end]);
            match mark {
                Mark::Markup => {}
                Mark::Text => output.text += &span,
                Mark::Reasoning => output.reasoning += &span,
                Mark::Arguments(index) => unfinished.push((&self.callees[index], span)),
                Mark::Done => {
                    let calls = unfinished.drain(..);
                    output.calls.extend(calls.map(|(callee, span)| callee.call(&span, machines)));
                }
            }
        }
        if marks.iter().any(|mark| matches!(mark.0, Mark::Reasoning | Mark::Arguments(_))) {
            output.text = output.text.trim().to_owned();
            output.reasoning = output.reasoning.trim().to_owned();
        }
        Ok(Some(output))
    }
}

impl Output {
    /// The output of a grammar that has no calls and no reasoning.
    pub(crate) fn of_text(vocabulary: &Vocabulary, tokens: &[u32]) -> Self {
        let bytes: Vec<_> =
            tokens.iter().flat_map(|&token| vocabulary.token_bytes(token)).copied().collect();
        Self { text: whole_characters(&bytes), ..Self::default() }
    }
}

/// The text without a character that the last token has only begun.
fn whole_characters(bytes: &[u8]) -> String {
    let begun = bytes.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
    String::from_utf8_lossy(&bytes[..bytes.len() - begun]).into_owned()
}

impl Callee {
    fn call(&self, span: &str, machines: &[Arc<Arguments>]) -> ToolCall {
        let arguments = match self.span {
            Span::Machine(index) => machines[index as usize].to_json(span),
            Span::EscapedInput => format!(r#"{{"input":"{span}"}}"#),
            Span::RawInput => format!(r#"{{"input":"{}"}}"#, plain_string(span)),
        };
        ToolCall { name: self.name.clone(), arguments }
    }
}

/// One way to read the output so far.
#[derive(Clone, Copy)]
struct Reading {
    at: <Parser<Arguments> as Machine>::Cursor,
    /// Its last mark in `Search::trail`.
    last: Option<usize>,
    calls: u32,
    marks: u32,
}

/// A mark, and its offset in the output.
type Placed = (Mark, usize);

/// The output's bytes, and the marks in them.
type Marked = (Vec<u8>, Vec<Placed>);

struct Search<'a> {
    parser: &'a Parser<Arguments>,
    marks: &'a Marks,
    store: <Parser<Arguments> as Machine>::Store,
    /// A mask with room for the marks after its first `words`.
    row: Vec<u32>,
    words: usize,
    /// Each with the one before it.
    trail: Vec<(Placed, Option<usize>)>,
}

impl Search<'_> {
    fn run(
        &mut self,
        vocabulary: &Vocabulary,
        tokens: &[u32],
        stop: Option<u32>,
    ) -> Result<Option<Marked>, MatchError> {
        let (parser, mut bytes) = (self.parser, Vec::new());
        let start = Reading { at: parser.start(&mut self.store), last: None, calls: 0, marks: 0 };
        let mut readings = Vec::new();
        self.with_marks(start, 0, &mut readings);
        for &token in tokens {
            let (text, offset) = (vocabulary.text(token), bytes.len());
            bytes.extend_from_slice(vocabulary.token_bytes(token));
            // If there are too many, those with the fewest calls are the ones to go.
            readings.sort_by_key(|reading| Reverse(reading.calls));
            for reading in std::mem::take(&mut readings) {
                if let Some(at) = parser.step_token(&mut self.store, reading.at, token, text) {
                    self.with_marks(Reading { at, ..reading }, bytes.len(), &mut readings);
                }
                self.with_marks_inside(reading, offset, text.unwrap_or_default(), &mut readings);
            }
            parser.take_error(&mut self.store)?;
        }
        // A format may end a call with its stop token.
        for reading in readings.clone() {
            if let Some(at) =
                stop.and_then(|id| parser.step_token(&mut self.store, reading.at, id, None))
            {
                self.with_marks(Reading { at, ..reading }, bytes.len(), &mut readings);
            }
        }
        let rank = |reading: &Reading| {
            (parser.can_end(&mut self.store, reading.at), reading.calls, reading.marks)
        };
        let Some(best) = readings.into_iter().rev().max_by_key(rank) else { return Ok(None) };
        let path = std::iter::successors(best.last, |&index| self.trail[index].1);
        let mut marks: Vec<_> = path.map(|index| self.trail[index].0).collect();
        marks.reverse();
        Ok(Some((bytes, marks)))
    }

    /// Appends the readings of a token that have a mark between two of its bytes.
    fn with_marks_inside(
        &mut self,
        from: Reading,
        offset: usize,
        text: &[u8],
        out: &mut Vec<Reading>,
    ) {
        let mut readings = vec![from];
        for (index, &byte) in text.iter().enumerate() {
            let is_last = index + 1 == text.len();
            for reading in std::mem::take(&mut readings) {
                if !(is_last && reading.marks == from.marks)
                    && let Some(at) = self.parser.step(&mut self.store, reading.at, byte)
                {
                    let out = if is_last { &mut *out } else { &mut readings };
                    self.with_marks(Reading { at, ..reading }, offset + index + 1, out);
                }
            }
        }
    }

    /// Appends `reading`, and all that marks alone lead to from it.
    fn with_marks(&mut self, reading: Reading, offset: usize, out: &mut Vec<Reading>) {
        if out.len() >= MAX_READINGS {
            return;
        }
        let first = out.len();
        out.push(reading);
        let mut index = first;
        while let Some(&from) = out.get(index) {
            index += 1;
            self.row[self.words..].fill(0);
            self.parser.named_tokens(&mut self.store, from.at, &mut self.row);
            for number in ones_in(&self.row[self.words..]) {
                let (mark, token) =
                    (self.marks.rules[number as usize].0, 32 * self.words as u32 + number);
                // A loop of empty spans would come back to a mark without end.
                if self.count_here(from, (mark, offset)) < 4
                    && out.len() - first < MAX_READINGS
                    && let Some(at) = self.parser.step_token(&mut self.store, from.at, token, None)
                {
                    self.trail.push(((mark, offset), from.last));
                    let calls = from.calls + u32::from(matches!(mark, Mark::Arguments(_)));
                    let last = Some(self.trail.len() - 1);
                    out.push(Reading { at, last, calls, marks: from.marks + 1 });
                }
            }
        }
    }

    /// How often a reading has this mark in this place already.
    fn count_here(&self, reading: Reading, placed: Placed) -> usize {
        let path = std::iter::successors(reading.last, |&index| self.trail[index].1);
        let here = path.map(|index| self.trail[index].0).take_while(|mark| mark.1 == placed.1);
        here.filter(|&mark| mark == placed).count()
    }
}

//! The ECMA-262 patterns of JSON Schema: unanchored, and over code points.
//!
//! The legacy forms of ECMA-262 are read too, and so are the habits of Python and Rust that mean
//! the same wherever they are legal. What engines disagree on is refused.

mod chars;

use smallvec::SmallVec;

use self::chars::{ANY, NOT_LINE_END};
use super::expr::{ExprId, Span, Tree};
use super::language::Language;
use super::ranges::CharRange;
use super::text::UNBOUNDED;
use crate::error::{CompileError, ErrorKind};
use crate::limits::Fuel;

type Parsed<T> = Result<T, CompileError>;

/// The texts in which `source` finds a match.
pub(crate) fn compile(source: &str, fuel: &mut Fuel) -> Result<Language, CompileError> {
    fuel.spend(source.len().saturating_mul(8))?;
    let mut parser = Parser {
        source,
        at: 0,
        fuel,
        tree: Tree::new(),
        flags: Flags::default(),
        items: SmallVec::new(),
        ranges: Vec::new(),
        captures: 0,
        lowest_number: None,
    };
    let root = parser.pattern()?;
    parser.tree.into_language(root, Span::Anywhere, fuel)
}

#[derive(Clone, Copy, Default)]
struct Flags {
    ignore_case: bool,
    multiline: bool,
    dot_all: bool,
}

/// A group that is still open.
#[derive(Clone, Copy, Default)]
struct Group {
    offset: usize,
    outer_flags: Flags,
    /// For a look-around, whether it looks behind and whether it is negated.
    look: Option<(bool, bool)>,
    /// Where its finished branches begin in `Parser::items`, and where the current one does.
    branches: usize,
    terms: usize,
}

struct Parser<'a> {
    source: &'a str,
    at: usize,
    fuel: &'a mut Fuel,
    tree: Tree,
    flags: Flags,
    items: SmallVec<[ExprId; 32]>,
    /// The set of characters being read.
    ranges: Vec<CharRange>,
    captures: u32,
    /// The lowest `\N` and its offset. It is a back-reference if there are that many groups.
    lowest_number: Option<(u32, usize)>,
}

fn invalid(cause: &str, offset: usize) -> CompileError {
    let message = format!("the pattern is malformed at offset {offset}: {cause}");
    CompileError::new(ErrorKind::Invalid, message)
}

fn unsupported(what: &str, offset: usize) -> CompileError {
    let message = format!("the pattern has {what} at offset {offset}, which cannot be enforced");
    CompileError::new(ErrorKind::Unsupported, message)
}

impl<'a> Parser<'a> {
    fn rest(&self) -> &'a str {
        &self.source[self.at..]
    }

    fn next_char(&mut self) -> Option<char> {
        self.rest().chars().next().inspect(|c| self.at += c.len_utf8())
    }

    #[inline]
    fn eat(&mut self, text: &str) -> bool {
        let is_next = self.source.as_bytes()[self.at..].starts_with(text.as_bytes());
        self.at += if is_next { text.len() } else { 0 };
        is_next
    }

    /// Takes up to `most` characters that pass the test, which must pass only ASCII.
    fn take_while(&mut self, most: usize, test: impl Fn(&u8) -> bool) -> &'a str {
        let rest = self.rest();
        let length = rest.bytes().take(most).take_while(test).count();
        self.at += length;
        &rest[..length]
    }

    /// Takes the text before `end`, and `end`.
    fn take_until(&mut self, end: char) -> Option<&'a str> {
        let (text, _) = self.rest().split_once(end)?;
        self.at += text.len() + 1;
        Some(text)
    }

    fn pattern(&mut self) -> Parsed<ExprId> {
        let mut group = Group::default();
        let mut outer = SmallVec::<[Group; 4]>::new();
        loop {
            let offset = self.at;
            let Some(c) = self.next_char() else { break };
            let atom = match c {
                '|' => {
                    self.end_branch(&mut group);
                    continue;
                }
                '(' => {
                    if let Some(inner) = self.open_group(offset)? {
                        outer.push(std::mem::replace(&mut group, inner));
                        self.fuel.limits.check_depth(outer.len())?;
                    }
                    continue;
                }
                ')' => {
                    let parent =
                        outer.pop().ok_or_else(|| invalid("`)` closes nothing", offset))?;
                    self.close_group(std::mem::replace(&mut group, parent))
                }
                _ => match self.assertion(c) {
                    Some(assertion) => {
                        self.items.push(assertion);
                        continue;
                    }
                    None => self.atom(c, offset)?,
                },
            };
            let term = self.quantified(atom)?;
            self.items.push(term);
        }
        if !outer.is_empty() {
            return Err(invalid("`(` is never closed", group.offset));
        }
        match self.lowest_number {
            Some((number, offset)) if number <= self.captures => {
                Err(unsupported("a back-reference", offset))
            }
            _ => Ok(self.close_group(group)),
        }
    }

    fn end_branch(&mut self, group: &mut Group) {
        let branch = self.tree.concat(&self.items[group.terms..]);
        self.items.truncate(group.terms);
        self.items.push(branch);
        group.terms += 1;
    }

    fn close_group(&mut self, mut group: Group) -> ExprId {
        self.end_branch(&mut group);
        let body = self.tree.either(&self.items[group.branches..]);
        self.items.truncate(group.branches);
        self.flags = group.outer_flags;
        group.look.map_or(body, |(behind, negated)| self.tree.look(body, behind, negated))
    }

    /// Reads what follows a `(`. A comment or a bare `(?i)` opens no group.
    fn open_group(&mut self, offset: usize) -> Parsed<Option<Group>> {
        let (outer_flags, start) = (self.flags, self.items.len());
        let mut look = None;
        if !self.eat("?") {
            self.captures += 1;
        } else if let Some(mark) = ["=", "!", "<=", "<!"].into_iter().find(|mark| self.eat(mark)) {
            look = Some((mark.starts_with('<'), mark.ends_with('!')));
        } else if self.eat("<") || self.eat("P<") {
            let is_name = |name: &&str| {
                name.starts_with(|c: char| !c.is_ascii_digit())
                    && name
                        .chars()
                        .all(|c| c.is_ascii_alphanumeric() || "_$".contains(c) || !c.is_ascii())
            };
            self.take_until('>')
                .filter(is_name)
                .ok_or_else(|| invalid("bad group name", offset))?;
            self.captures += 1;
        } else if self.eat("P=") {
            return Err(unsupported("a back-reference", offset));
        } else if self.eat(">") {
            return Err(unsupported("an atomic group", offset));
        } else if self.eat("#") {
            self.take_until(')').ok_or_else(|| invalid("the comment is never closed", offset))?;
            return Ok(None);
        } else if !self.read_flags(offset)? {
            return Ok(None);
        }
        Ok(Some(Group { offset, outer_flags, look, branches: start, terms: start }))
    }

    /// Reads flags such as `i-s` up to `:` or `)`, and says whether a group's body follows.
    fn read_flags(&mut self, offset: usize) -> Parsed<bool> {
        let mut value = true;
        loop {
            match self.next_char() {
                Some(':') => return Ok(true),
                Some(')') if self.at > offset + "(?)".len() => return Ok(false),
                Some('-') if value => value = false,
                Some('i') => self.flags.ignore_case = value,
                Some('m') => self.flags.multiline = value,
                Some('s') => self.flags.dot_all = value,
                Some('a' | 'u' | 'x' | 'U') => {
                    return Err(unsupported("a flag other than i, m and s", offset));
                }
                _ => return Err(invalid("unknown kind of group", offset)),
            }
        }
    }

    fn assertion(&mut self, c: char) -> Option<ExprId> {
        Some(match c {
            '^' | '$' if self.flags.multiline => self.tree.line_edge(NOT_LINE_END, c == '^'),
            '^' => self.tree.start(),
            '$' => self.tree.end(),
            '\\' if self.eat("A") => self.tree.start(),
            '\\' if self.eat("Z") || self.eat("z") => self.tree.end(),
            '\\' if self.eat("b") => self.tree.word_boundary(self.word_chars(), false),
            '\\' if self.eat("B") => self.tree.word_boundary(self.word_chars(), true),
            _ => return None,
        })
    }

    fn atom(&mut self, c: char, offset: usize) -> Parsed<ExprId> {
        if matches!(c, '*' | '+' | '?') || (c == '{' && self.counts(offset)?.is_some()) {
            return Err(invalid("there is nothing to repeat", offset));
        }
        match c {
            '.' => Ok(self.tree.chars(if self.flags.dot_all { ANY } else { NOT_LINE_END })),
            '[' => self.class(offset),
            '\\' => self.escaped_atom(offset),
            _ => self.literal(c as u32),
        }
    }

    fn quantified(&mut self, atom: ExprId) -> Parsed<ExprId> {
        let offset = self.at;
        let counts = match self.next_char() {
            Some('*') => Some((0, UNBOUNDED)),
            Some('+') => Some((1, UNBOUNDED)),
            Some('?') => Some((0, 1)),
            Some('{') => self.counts(offset)?,
            _ => None,
        };
        let Some((min, max)) = counts else {
            self.at = offset;
            return Ok(atom);
        };
        // A lazy repeat finds another match in the same texts. A possessive one does not.
        if !self.eat("?") && self.eat("+") {
            return Err(unsupported("a possessive repeat", offset));
        }
        Ok(self.tree.repeat(atom, min, max))
    }

    /// Reads `n}`, `n,}` or `n,m}` after the `{` at `offset`. Anything else leaves the `{` a literal.
    fn counts(&mut self, offset: usize) -> Parsed<Option<(u32, u32)>> {
        let min = self.number();
        let max = if self.eat(",") { self.number() } else { min };
        match (self.eat("}"), min, max) {
            (true, Some(min), Some(max)) if min > max => {
                Err(invalid("the counts are out of order", offset))
            }
            (true, Some(min), max) => Ok(Some((min, max.unwrap_or(UNBOUNDED)))),
            (true, None, Some(_)) => {
                let error = invalid("engines disagree on `{,n}`", offset);
                Err(error.with_remedy("write `{0,n}` for a repeat, or `\\{` for a brace"))
            }
            _ => {
                self.at = offset + 1;
                Ok(None)
            }
        }
    }

    fn number(&mut self) -> Option<u32> {
        let digits = self.take_while(usize::MAX, u8::is_ascii_digit);
        (!digits.is_empty()).then(|| digits.parse().unwrap_or(UNBOUNDED).min(UNBOUNDED - 1))
    }
}

#[cfg(test)]
mod tests;

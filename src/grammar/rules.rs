//! The one form that every kind of general grammar is built in.

use std::hash::{BuildHasher, Hash, Hasher};
use std::ops::Index;
use std::sync::Arc;

use hashbrown::{DefaultHashBuilder, HashTable};
use regex_syntax::hir::ClassUnicode;

use super::shape::Shape;
use super::tokens::TokenRanges;
use crate::automaton::dfa::Dfa;
use crate::automaton::language::Language;
use crate::automaton::ranges::{CharRange, EVERY_CHAR, of_class, to_class};
use crate::automaton::text::UNBOUNDED;

/// An expression in its [`Rules`]. Equal expressions have one id, and parts have lower ids than
/// their whole, except for the body of a rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ExprId(pub(super) u32);

impl ExprId {
    /// Matches the empty text.
    pub const EMPTY: Self = Self(0);
    /// Matches no text.
    pub const NOTHING: Self = Self(1);

    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

/// A language that is hashed and compared by the address of its automaton, which may be large.
#[derive(Clone)]
pub(crate) struct Automaton(pub Language);

impl Automaton {
    pub fn is_nullable(&self) -> bool {
        self.0.min == 0 && self.0.dfa.is_accepting(self.0.dfa.start())
    }

    fn key(&self) -> (*const Dfa, u32, u32) {
        (Arc::as_ptr(&self.0.dfa), self.0.min, self.0.max)
    }
}

impl PartialEq for Automaton {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Hash for Automaton {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.key().hash(hasher);
    }
}

#[derive(Clone, PartialEq, Hash)]
pub(crate) enum Expr {
    /// Never empty. If `caseless`, it is in lower case and its ASCII letters match either case.
    Literal {
        text: Box<str>,
        caseless: bool,
    },
    /// Inclusive ranges in ascending order.
    Class(Box<[CharRange]>),
    Automaton(Automaton),
    Tokens(TokenRanges),
    Machine(u32),
    Sequence(Box<[ExprId]>),
    Choice(Box<[ExprId]>),
    Repeat {
        body: ExprId,
        min: u32,
        max: u32,
    },
    /// The only way to a cycle. It has no body until it is defined.
    Rule(Option<ExprId>),
}

impl Expr {
    pub fn parts(&self) -> &[ExprId] {
        match self {
            Self::Sequence(parts) | Self::Choice(parts) => parts,
            Self::Repeat { body, .. } => std::slice::from_ref(body),
            Self::Rule(body) => body.as_slice(),
            _ => &[],
        }
    }
}

/// A context-free grammar under construction.
pub(crate) struct Rules {
    exprs: Vec<Expr>,
    shapes: Vec<Shape>,
    ids: HashTable<ExprId>,
    hasher: DefaultHashBuilder,
}

impl Default for Rules {
    fn default() -> Self {
        let mut rules = Self {
            exprs: Vec::with_capacity(64),
            shapes: Vec::with_capacity(64),
            ids: HashTable::with_capacity(64),
            hasher: DefaultHashBuilder::default(),
        };
        rules.intern(Expr::Sequence(Box::new([])));
        rules.intern(Expr::Choice(Box::new([])));
        rules
    }
}

impl Index<ExprId> for Rules {
    type Output = Expr;

    fn index(&self, id: ExprId) -> &Expr {
        &self.exprs[id.index()]
    }
}

impl Rules {
    pub fn literal(&mut self, text: &str) -> ExprId {
        if text.is_empty() {
            return ExprId::EMPTY;
        }
        self.intern(Expr::Literal { text: text.into(), caseless: false })
    }

    /// `text` in any mix of upper and lower case. An ASCII letter stays ASCII.
    pub fn caseless(&mut self, text: &str) -> ExprId {
        if !text.is_ascii() {
            let letters = text.chars().map(|c| {
                let mut class = to_class([(c, c)]);
                class.case_fold_simple();
                if c.is_ascii() { self.caseless(&c.to_string()) } else { self.class(&class) }
            });
            let letters: Vec<_> = letters.collect();
            return self.sequence(letters);
        }
        if !text.bytes().any(|byte| byte.is_ascii_alphabetic()) {
            return self.literal(text);
        }
        self.intern(Expr::Literal { text: text.to_ascii_lowercase().into(), caseless: true })
    }

    /// One character of `class`.
    pub fn class(&mut self, class: &ClassUnicode) -> ExprId {
        match class.ranges() {
            [] => ExprId::NOTHING,
            [only] if only.start() == only.end() => {
                self.literal(only.start().encode_utf8(&mut [0; 4]))
            }
            _ => self.intern(Expr::Class(of_class(class).into())),
        }
    }

    pub fn any_character(&mut self) -> ExprId {
        self.intern(Expr::Class(Box::new([EVERY_CHAR])))
    }

    /// A text of `language`. Masks are shared by grammars if its automaton is [shared](super::Host::share).
    pub fn automaton(&mut self, language: Language) -> ExprId {
        let Language { ref dfa, min, max } = language;
        if min > max || !dfa.can_finish(dfa.start(), min, max) {
            return ExprId::NOTHING;
        }
        if !dfa.can_finish(dfa.start(), min.max(1), max) {
            return ExprId::EMPTY;
        }
        self.intern(Expr::Automaton(Automaton(language)))
    }

    /// One whole token of `set`.
    pub fn tokens(&mut self, set: TokenRanges) -> ExprId {
        if set.is_empty() { ExprId::NOTHING } else { self.intern(Expr::Tokens(set)) }
    }

    /// A text of the machine that the parser is handed at `index`, which must not take the empty one.
    pub fn machine(&mut self, index: u32) -> ExprId {
        self.intern(Expr::Machine(index))
    }

    pub fn sequence(&mut self, parts: impl IntoIterator<Item = ExprId>) -> ExprId {
        let parts: Vec<_> = parts.into_iter().filter(|&part| part != ExprId::EMPTY).collect();
        match parts[..] {
            [only] => only,
            _ if parts.contains(&ExprId::NOTHING) => ExprId::NOTHING,
            _ => self.intern(Expr::Sequence(parts.into())),
        }
    }

    pub fn choice(&mut self, options: impl IntoIterator<Item = ExprId>) -> ExprId {
        let mut options: Vec<_> = options.into_iter().filter(|&id| id != ExprId::NOTHING).collect();
        options.sort_unstable();
        options.dedup();
        match options[..] {
            [only] => only,
            [ExprId::EMPTY, other] => self.repeat(other, 0, 1),
            _ => self.intern(Expr::Choice(options.into())),
        }
    }

    /// `body` from `min` to `max` times. `max` may be [`UNBOUNDED`].
    pub fn repeat(&mut self, body: ExprId, min: u32, max: u32) -> ExprId {
        if min > max || body == ExprId::NOTHING && min > 0 {
            return ExprId::NOTHING;
        }
        if max == 0 || body == ExprId::EMPTY || body == ExprId::NOTHING {
            return ExprId::EMPTY;
        }
        let nullable = self.shape(body).nullable;
        if max == 1 && (min == 1 || nullable) {
            return body;
        }
        let min = if nullable { 0 } else { min };
        // `(x{0,3}){2,5}` is `x{0,15}`: inner counts from 0 or 1 leave no gaps.
        if let Expr::Repeat { body, min: inner_min @ 0..=1, max: inner_max } = self[body] {
            let endless = max == UNBOUNDED || inner_max == UNBOUNDED;
            let product = max.checked_mul(inner_max).filter(|&product| product != UNBOUNDED);
            if let Some(max) = if endless { Some(UNBOUNDED) } else { product } {
                return self.intern(Expr::Repeat { body, min: min * inner_min, max });
            }
        }
        self.intern(Expr::Repeat { body, min, max })
    }

    /// A rule that may be used before it is [defined](Self::define), and in its own body.
    pub fn declare(&mut self) -> ExprId {
        self.push(Expr::Rule(None))
    }

    pub fn define(&mut self, rule: ExprId, body: ExprId) {
        self.exprs[rule.index()] = Expr::Rule(Some(body));
    }

    /// About as much, since the parts of an expression are not counted one by one.
    pub fn memory_bytes(&self) -> usize {
        self.exprs.capacity() * (2 * size_of::<Expr>() + size_of::<Shape>())
    }

    pub(super) fn is_defined(&self, rule: ExprId) -> bool {
        self[rule] != Expr::Rule(None)
    }

    pub(super) fn shape(&self, id: ExprId) -> Shape {
        self.shapes[id.index()]
    }

    pub(super) fn exprs(&self) -> &[Expr] {
        &self.exprs
    }

    pub(super) fn intern(&mut self, expr: Expr) -> ExprId {
        let hash = self.hasher.hash_one(&expr);
        if let Some(&id) = self.ids.find(hash, |&id| self[id] == expr) {
            return id;
        }
        let id = self.push(expr);
        self.ids.insert_unique(hash, id, |id| self.hasher.hash_one(&self.exprs[id.index()]));
        id
    }

    fn push(&mut self, expr: Expr) -> ExprId {
        self.shapes.push(Shape::of(&expr, &self.shapes));
        self.exprs.push(expr);
        ExprId(self.exprs.len() as u32 - 1)
    }
}

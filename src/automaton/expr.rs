//! The tree that both regex dialects are parsed into.

use super::nfa::{FAIL, Nfa, SetId};
use super::ranges::CharRange;

pub(super) type ExprId = u32;

/// A span of `Tree::children`.
#[derive(Clone, Copy)]
pub(super) struct Children(pub u32, pub u32);

#[derive(Clone, Copy)]
pub(super) enum Expr {
    Set(SetId),
    Concat(Children),
    Either(Children),
    Repeat {
        body: ExprId,
        min: u32,
        max: u32,
    },
    Start,
    End,
    /// `entry` is where the NFA of the body starts, or the look-behind's index, once it is built.
    Look {
        body: ExprId,
        behind: bool,
        negated: bool,
        entry: u32,
    },
}

/// What holds for every match of an expression.
#[derive(Clone, Copy, Default)]
pub(super) struct Facts {
    /// Bounds on the length. They saturate at `UNBOUNDED`.
    pub min: u32,
    pub max: u32,
    pub from_start: bool,
    pub to_end: bool,
    pub look_depth: u8,
}

/// Where a match must lie in the text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Span {
    Whole,
    Anywhere,
}

/// Expressions, each after its parts.
pub(super) struct Tree {
    pub exprs: Vec<(Expr, Facts)>,
    children: Vec<ExprId>,
    pub nfa: Nfa,
    /// Each look-around at a single character, so that all word boundaries share four of them.
    char_looks: Vec<((SetId, bool, bool), ExprId)>,
}

impl Tree {
    pub fn new() -> Self {
        let (exprs, children) = (Vec::with_capacity(48), Vec::with_capacity(48));
        Self { exprs, children, nfa: Nfa::new(), char_looks: Vec::new() }
    }

    pub fn expr(&self, id: ExprId) -> Expr {
        self.exprs[id as usize].0
    }

    pub fn facts(&self, id: ExprId) -> Facts {
        self.exprs[id as usize].1
    }

    pub fn children(&self, Children(start, end): Children) -> &[ExprId] {
        &self.children[start as usize..end as usize]
    }

    fn push(&mut self, expr: Expr, facts: Facts) -> ExprId {
        self.exprs.push((expr, facts));
        self.exprs.len() as ExprId - 1
    }

    pub fn chars(&mut self, ranges: &[CharRange]) -> ExprId {
        let set = self.nfa.set(ranges);
        self.push(Expr::Set(set), Facts { min: 1, max: 1, ..Facts::default() })
    }

    pub fn start(&mut self) -> ExprId {
        self.push(Expr::Start, Facts { from_start: true, ..Facts::default() })
    }

    pub fn end(&mut self) -> ExprId {
        self.push(Expr::End, Facts { to_end: true, ..Facts::default() })
    }

    pub fn concat(&mut self, parts: &[ExprId]) -> ExprId {
        self.list(parts, Expr::Concat, |a, b| Facts {
            min: a.min.saturating_add(b.min),
            max: a.max.saturating_add(b.max),
            from_start: a.from_start || b.from_start,
            to_end: a.to_end || b.to_end,
            look_depth: a.look_depth.max(b.look_depth),
        })
    }

    /// `branches` is not empty.
    pub fn either(&mut self, branches: &[ExprId]) -> ExprId {
        self.list(branches, Expr::Either, |a, b| Facts {
            min: a.min.min(b.min),
            max: a.max.max(b.max),
            from_start: a.from_start && b.from_start,
            to_end: a.to_end && b.to_end,
            look_depth: a.look_depth.max(b.look_depth),
        })
    }

    fn list(
        &mut self,
        items: &[ExprId],
        make: fn(Children) -> Expr,
        join: impl Fn(Facts, Facts) -> Facts,
    ) -> ExprId {
        if let [only] = items {
            return *only;
        }
        let facts = items.iter().map(|&item| self.facts(item)).reduce(join).unwrap_or_default();
        let start = self.children.len() as u32;
        self.children.extend_from_slice(items);
        self.push(make(Children(start, self.children.len() as u32)), facts)
    }

    pub fn repeat(&mut self, body: ExprId, min: u32, max: u32) -> ExprId {
        let inner = self.facts(body);
        // Matching nothing twice is the same as matching it once.
        let (min, max) = if inner.max == 0 { (min.min(1), max.min(1)) } else { (min, max) };
        let facts = Facts {
            min: inner.min.saturating_mul(min),
            max: inner.max.saturating_mul(max),
            from_start: inner.from_start && min > 0,
            to_end: inner.to_end && min > 0,
            ..inner
        };
        self.push(Expr::Repeat { body, min, max }, facts)
    }

    pub fn look(&mut self, body: ExprId, behind: bool, negated: bool) -> ExprId {
        let inner = self.facts(body);
        let facts = Facts {
            from_start: inner.from_start && !behind && !negated,
            look_depth: inner.look_depth.saturating_add(1),
            ..Facts::default()
        };
        self.push(Expr::Look { body, behind, negated, entry: FAIL }, facts)
    }

    /// Asserts that the character before, or after, is one of `ranges`, or that it is not.
    pub fn look_at(&mut self, ranges: &[CharRange], behind: bool, negated: bool) -> ExprId {
        let key = (self.nfa.set(ranges), behind, negated);
        if let Some(&(_, look)) = self.char_looks.iter().find(|known| known.0 == key) {
            return look;
        }
        let body = self.chars(ranges);
        let look = self.look(body, behind, negated);
        self.char_looks.push((key, look));
        look
    }

    /// Asserts whether the characters before and after are `word` characters.
    pub fn between(&mut self, word: &[CharRange], before: bool, after: bool) -> ExprId {
        let sides = [self.look_at(word, true, !before), self.look_at(word, false, !after)];
        self.concat(&sides)
    }

    /// `\b`, or `\B` if `negated`.
    pub fn word_boundary(&mut self, word: &[CharRange], negated: bool) -> ExprId {
        let cases = [self.between(word, true, negated), self.between(word, false, !negated)];
        self.either(&cases)
    }

    /// The start of a line if `behind`, else its end. `inside` is all that does not end a line.
    pub fn line_edge(&mut self, inside: &[CharRange], behind: bool) -> ExprId {
        self.look_at(inside, behind, true)
    }
}

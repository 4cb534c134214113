//! The tree that both regex dialects are parsed into, and its translation to an NFA.

use std::ops::Range;

use super::alphabet::CharRange;
use super::dfa::{Dfa, check_states};
use super::nfa::{
    ACCEPT, ALL, ANY_SET, FAIL, INNER_BOUNDED, MARK, Nfa, NfaState, Node, OPEN_ENDED,
    OUTER_BOUNDED, SetId,
};
use super::text::UNBOUNDED;
use crate::error::{CompileError, ErrorKind};
use crate::limits::Fuel;

pub(super) type ExprId = u32;

/// Determinizing recurses once for each look-around inside another.
const DEEPEST_LOOK: u8 = 24;
/// An NFA may have this many states for each that a DFA may have.
const NFA_STATES_PER_STATE: usize = 4;

/// A span of `Tree::children`.
#[derive(Clone, Copy)]
pub(super) struct Children(u32, u32);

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
    /// Bounds on the length. They saturate at [`UNBOUNDED`].
    pub min: u32,
    pub max: u32,
    pub from_start: bool,
    pub to_end: bool,
    look_depth: u8,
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
    nfa: Nfa,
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

    pub fn into_dfa(
        mut self,
        root: ExprId,
        span: Span,
        fuel: &mut Fuel,
    ) -> Result<Dfa, CompileError> {
        let facts = self.facts(root);
        if facts.look_depth > DEEPEST_LOOK {
            let message = format!("look-arounds may be nested at most {DEEPEST_LOOK} deep");
            return Err(CompileError::new(ErrorKind::Unsupported, message));
        }
        if facts.look_depth > 0 {
            self.build_looks(fuel)?;
        }
        let mut start = self.build(root, if span == Span::Whole { ACCEPT } else { ALL }, fuel)?;
        if span == Span::Anywhere && !facts.from_start {
            start = self.after_anything(start);
        }
        self.nfa.determinize(start, fuel)
    }

    /// Builds each look-around's body once, however often a repeat copies the look-around.
    fn build_looks(&mut self, fuel: &mut Fuel) -> Result<(), CompileError> {
        for id in 0..self.exprs.len() {
            let Expr::Look { body, behind, negated, .. } = self.exprs[id].0 else { continue };
            let mut entry = self.build(body, if behind { MARK } else { ALL }, fuel)?;
            if behind {
                let start = self.after_anything(entry);
                entry = self.nfa.behinds.len() as u32;
                self.nfa.behinds.push(start);
            }
            self.exprs[id].0 = Expr::Look { body, behind, negated, entry };
        }
        Ok(())
    }

    fn after_anything(&mut self, next: NfaState) -> NfaState {
        let hub = self.nfa.add_state();
        let skip = self.nfa.push_char(ANY_SET, hub);
        self.nfa.nodes[hub as usize] = Node::Split(skip, next);
        hub
    }

    /// The state that matches `id` and goes on to `next`. The parsers bound the recursion.
    fn build(
        &mut self,
        id: ExprId,
        next: NfaState,
        fuel: &mut Fuel,
    ) -> Result<NfaState, CompileError> {
        fuel.spend(2)?;
        let node = match self.expr(id) {
            Expr::Set(set) => return Ok(self.nfa.push_char(set, next)),
            Expr::Concat(Children(start, end)) => {
                let mut next = next;
                for index in (start..end).rev() {
                    next = self.build(self.children[index as usize], next, fuel)?;
                }
                return Ok(next);
            }
            Expr::Either(Children(start, end)) => {
                let mut entry = self.build(self.children[start as usize], next, fuel)?;
                for index in start + 1..end {
                    let branch = self.build(self.children[index as usize], next, fuel)?;
                    entry = self.nfa.push(Node::Split(branch, entry));
                }
                return Ok(entry);
            }
            Expr::Repeat { body, min, max } => {
                return self.build_repeat(body, min, max, next, fuel);
            }
            Expr::Start => Node::Start(next),
            Expr::End if matches!(next, ACCEPT | ALL) => return Ok(ACCEPT),
            Expr::End => Node::Ahead { body: ACCEPT, negated: false, next },
            Expr::Look { behind: true, negated, entry, .. } => {
                Node::Behind { index: entry, negated, next }
            }
            Expr::Look { negated, entry, .. } => Node::Ahead { body: entry, negated, next },
        };
        Ok(self.nfa.push(node))
    }

    fn build_repeat(
        &mut self,
        body: ExprId,
        min: u32,
        max: u32,
        next: NfaState,
        fuel: &mut Fuel,
    ) -> Result<NfaState, CompileError> {
        // Before "anything", further rounds add nothing.
        let is_open_ended = max == UNBOUNDED || next == ALL;
        let (mut entry, mut copies) = (next, if is_open_ended { min } else { max });
        // The copy that was built first, and is read last.
        let mut last_copy = None;
        if next == ALL && min > 1 {
            // Families need copies of one shape, and a copy just before `ALL` would be cut short.
            entry = self.nfa.push(Node::Split(ALL, FAIL));
        } else if max == UNBOUNDED && next != ALL {
            let hub = self.nfa.add_state();
            let round = self.build(body, hub, fuel)?;
            self.nfa.nodes[hub as usize] = Node::Split(round, next);
            (entry, copies) = if min == 0 { (hub, 0) } else { (round, min - 1) };
            if copies > 0 {
                self.join_families(hub as usize, &mut last_copy, true);
            }
        }
        for copy in (0..copies).rev() {
            let first_node = self.nfa.nodes.len();
            check_states(first_node / NFA_STATES_PER_STATE, 0, fuel)?;
            entry = self.build(body, entry, fuel)?;
            let is_ordered =
                if is_open_ended { min > 1 } else { max > min.max(1) && copy + 1 >= min };
            if is_ordered {
                fuel.spend((self.nfa.nodes.len() - first_node) / 2)?;
                self.join_families(first_node, &mut last_copy, is_open_ended);
            }
            if copy >= min {
                entry = self.nfa.push(Node::Split(entry, next));
            }
        }
        Ok(entry)
    }

    /// Puts each character of the copy of a repeat's body that was just built, from `first_node`
    /// on, in the family of its twin in the last copy.
    fn join_families(
        &mut self,
        first_node: usize,
        last_copy: &mut Option<Range<usize>>,
        is_open_ended: bool,
    ) {
        let nodes = &mut self.nfa.nodes;
        let copy = first_node..nodes.len();
        let mut twins = last_copy.get_or_insert(copy.clone()).clone();
        for state in copy {
            if matches!(nodes[state], Node::Char { .. })
                && let Some(twin) = twins.find(|&twin| matches!(nodes[twin], Node::Char { .. }))
                && let Node::Char { families, .. } = &mut nodes[state]
            {
                let bounded =
                    if families[INNER_BOUNDED] == FAIL { INNER_BOUNDED } else { OUTER_BOUNDED };
                families[if is_open_ended { OPEN_ENDED } else { bounded }] = twin as NfaState;
            }
        }
    }
}

//! Unfolds a tree of expressions into an NFA, from the end of the text to its start.

use std::ops::Range;

use smallvec::SmallVec;

use super::dfa::{Dfa, check_states};
use super::expr::{Children, Expr, ExprId, Span, Tree};
use super::nfa::{
    ACCEPT, ALL, ANY_SET, FAIL, INNER_BOUNDED, MARK, NfaState, Node, OPEN_ENDED, OUTER_BOUNDED,
};
use super::text::UNBOUNDED;
use crate::error::{CompileError, ErrorKind};
use crate::limits::Fuel;

/// Determinizing recurses once for each look-around inside another.
const DEEPEST_LOOK: u8 = 24;
/// An NFA may have this many states for each that a DFA may have.
const NFA_STATES_PER_STATE: usize = 4;

/// An expression that waits for one of its parts to be built.
enum Waiting {
    /// With the parts that come before that one.
    Concat(Children),
    /// With the later branches, and where the earlier ones start.
    Either { later: Children, earlier: Option<NfaState>, next: NfaState },
    /// For the round of a repeat that leads back to `hub`.
    Loop { repeat: Repeat, hub: NfaState },
    /// For the copy of a repeat's body that starts at `first_node`.
    Copy { repeat: Repeat, first_node: u32 },
}

struct Repeat {
    body: ExprId,
    min: u32,
    max: u32,
    next: NfaState,
    /// The copies that are not yet begun.
    copies: u32,
    is_open_ended: bool,
    /// The nodes of the copy that was built first, and is read last.
    last_copy: Option<Range<u32>>,
}

/// What `build` does next.
enum Step {
    /// Builds an expression that goes on to this state.
    Build(ExprId, NfaState),
    /// Hands the state at which an expression starts to the one that waits for it.
    Built(NfaState),
}

type Stack = SmallVec<[Waiting; 8]>;

impl Tree {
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

    /// The state that matches `root` and goes on to `next`.
    fn build(
        &mut self,
        root: ExprId,
        next: NfaState,
        fuel: &mut Fuel,
    ) -> Result<NfaState, CompileError> {
        let (mut stack, mut step) = (Stack::new(), Step::Build(root, next));
        loop {
            step = match step {
                Step::Build(id, next) => {
                    fuel.spend(2)?;
                    self.begin(id, next, &mut stack)
                }
                Step::Built(entry) => match stack.pop() {
                    Some(waiting) => self.resume(waiting, entry, &mut stack, fuel)?,
                    None => return Ok(entry),
                },
            };
        }
    }

    fn begin(&mut self, id: ExprId, next: NfaState, stack: &mut Stack) -> Step {
        let node = match self.expr(id) {
            Expr::Set(set) => return Step::Built(self.nfa.push_char(set, next)),
            Expr::Concat(parts) => return self.next_part(parts, next, stack),
            Expr::Either(later) => return self.next_branch(later, None, next, stack),
            Expr::Repeat { body, min, max } => {
                // Before "anything", further rounds add nothing.
                let is_open_ended = max == UNBOUNDED || next == ALL;
                let copies = if is_open_ended { min } else { max };
                let repeat =
                    Repeat { body, min, max, next, copies, is_open_ended, last_copy: None };
                if max == UNBOUNDED && next != ALL {
                    let hub = self.nfa.add_state();
                    stack.push(Waiting::Loop { repeat, hub });
                    return Step::Build(body, hub);
                }
                // Families need copies of one shape, and a copy just before `ALL` would be cut short.
                let is_cut = next == ALL && min > 1;
                let entry = if is_cut { self.nfa.push(Node::Split(ALL, FAIL)) } else { next };
                return self.next_copy(repeat, entry, stack);
            }
            Expr::Start => Node::Start(next),
            Expr::End if matches!(next, ACCEPT | ALL) => return Step::Built(ACCEPT),
            Expr::End => Node::Ahead { body: ACCEPT, negated: false, next },
            Expr::Look { behind: true, negated, entry, .. } => {
                Node::Behind { index: entry, negated, next }
            }
            Expr::Look { negated, entry, .. } => Node::Ahead { body: entry, negated, next },
        };
        Step::Built(self.nfa.push(node))
    }

    /// Goes on with an expression whose last part starts at `entry`.
    fn resume(
        &mut self,
        waiting: Waiting,
        mut entry: NfaState,
        stack: &mut Stack,
        fuel: &mut Fuel,
    ) -> Result<Step, CompileError> {
        Ok(match waiting {
            Waiting::Concat(parts) => self.next_part(parts, entry, stack),
            Waiting::Either { later, earlier, next } => {
                let all =
                    earlier.map_or(entry, |earlier| self.nfa.push(Node::Split(entry, earlier)));
                self.next_branch(later, Some(all), next, stack)
            }
            Waiting::Loop { mut repeat, hub } => {
                self.nfa.nodes[hub as usize] = Node::Split(entry, repeat.next);
                repeat.copies = repeat.min.saturating_sub(1);
                if repeat.copies > 0 {
                    self.join_families(hub, &mut repeat);
                }
                let entry = if repeat.min == 0 { hub } else { entry };
                self.next_copy(repeat, entry, stack)
            }
            Waiting::Copy { mut repeat, first_node } => {
                let Repeat { min, max, copies: copy, .. } = repeat;
                check_states(self.nfa.nodes.len() / NFA_STATES_PER_STATE, 0, fuel)?;
                let is_ordered = if repeat.is_open_ended {
                    min > 1
                } else {
                    max > min.max(1) && copy + 1 >= min
                };
                if is_ordered {
                    fuel.spend((self.nfa.nodes.len() - first_node as usize) / 2)?;
                    self.join_families(first_node, &mut repeat);
                }
                if copy >= min {
                    entry = self.nfa.push(Node::Split(entry, repeat.next));
                }
                self.next_copy(repeat, entry, stack)
            }
        })
    }

    fn next_part(&self, parts: Children, next: NfaState, stack: &mut Stack) -> Step {
        let Some(&last) = self.children(parts).last() else { return Step::Built(next) };
        stack.push(Waiting::Concat(Children(parts.0, parts.1 - 1)));
        Step::Build(last, next)
    }

    fn next_branch(
        &self,
        later: Children,
        earlier: Option<NfaState>,
        next: NfaState,
        stack: &mut Stack,
    ) -> Step {
        let Some(&first) = self.children(later).first() else {
            return Step::Built(earlier.unwrap_or(FAIL));
        };
        stack.push(Waiting::Either { later: Children(later.0 + 1, later.1), earlier, next });
        Step::Build(first, next)
    }

    fn next_copy(&self, mut repeat: Repeat, next: NfaState, stack: &mut Stack) -> Step {
        if repeat.copies == 0 {
            return Step::Built(next);
        }
        repeat.copies -= 1;
        let body = repeat.body;
        stack.push(Waiting::Copy { repeat, first_node: self.nfa.nodes.len() as u32 });
        Step::Build(body, next)
    }

    /// Puts each character of the copy of a repeat's body that was just built, from `first_node`
    /// on, in the family of its twin in the last copy.
    fn join_families(&mut self, first_node: u32, repeat: &mut Repeat) {
        let nodes = &mut self.nfa.nodes;
        let copy = first_node..nodes.len() as u32;
        let mut twins = repeat.last_copy.get_or_insert(copy.clone()).clone();
        for state in copy {
            let is_char = |&state: &u32| matches!(nodes[state as usize], Node::Char { .. });
            if is_char(&state)
                && let Some(twin) = twins.find(is_char)
                && let Node::Char { families, .. } = &mut nodes[state as usize]
            {
                let bounded =
                    if families[INNER_BOUNDED] == FAIL { INNER_BOUNDED } else { OUTER_BOUNDED };
                families[if repeat.is_open_ended { OPEN_ENDED } else { bounded }] = twin;
            }
        }
    }
}

//! Expands a term into the cases of one JSON type.
//!
//! Constraints that must hold go into a draft of the case. Choices wait as clauses, and are
//! dropped or narrowed by what the draft already says before any of them is split on.

use std::rc::Rc;

use super::lit::{Lit, LitSet, Lits};
use super::solver::Solver;
use super::term::Term;
use super::types::Types;
use crate::error::CompileError;
use crate::json::nodes::CaseId;

/// The most terms that one refutation visits before it gives up.
const MAX_VISITS: u32 = 4096;
const MAX_DEPTH: u32 = 12;

/// A term that must hold, and its place in a reading of the schema from the top.
#[derive(Clone, Copy)]
pub(super) struct Goal {
    pub lit: Lit,
    /// The goal's operands share out `rank..rank + width`.
    pub rank: u64,
    width: u64,
    /// It comes from a test or a negation, so the keys that it requires have no fixed order.
    pub is_unordered: bool,
}

impl Goal {
    fn with(self, lit: Lit) -> Self {
        Self { lit, is_unordered: self.is_unordered || self.lit.is_negated(), ..self }
    }
}

/// The constraints on one type that a case has gathered so far.
pub(super) trait Draft<'d>: Clone + Default {
    /// Whether no value satisfies both the draft and `atom`. It may miss a conflict.
    fn conflicts(&self, solver: &mut Solver<'_, 'd>, kind: Types, atom: Lit) -> bool;

    fn add(&mut self, solver: &mut Solver<'_, 'd>, goal: Goal);

    /// The cost of a copy.
    fn size(&self) -> usize;

    fn finish(
        self,
        solver: &mut Solver<'_, 'd>,
        kind: Types,
        out: &mut Vec<CaseId>,
    ) -> Result<(), CompileError>;

    /// Lets the draft take over the branch's clauses, or else choose the one to split on.
    fn absorb(_: &mut Branch<Self>, _: &mut Solver<'_, 'd>) -> Result<Option<usize>, CompileError> {
        Ok(Some(0))
    }
}

#[derive(Clone)]
pub(super) struct Clause {
    pub goal: Goal,
    /// The options that are not yet ruled out; listed on first need.
    pub options: Option<Rc<[Lit]>>,
}

#[derive(Clone, Default)]
pub(super) struct Branch<D> {
    pub draft: D,
    pub clauses: Vec<Clause>,
    goals: Vec<Goal>,
    /// The references that were followed.
    seen: LitSet,
    is_constrained: bool,
}

impl<D: Default> Branch<D> {
    pub fn new(draft: D, clauses: Vec<Clause>) -> Self {
        Self { draft, clauses, is_constrained: true, ..Self::default() }
    }
}

/// How a term under its sign is made of others.
enum Shape {
    Atom,
    Same(Lit),
    All(Rc<[Lit]>),
    Choice,
}

impl<'d> Solver<'_, 'd> {
    pub fn expand<D: Draft<'d>>(
        &mut self,
        lit: Lit,
        kind: Types,
    ) -> Result<Vec<CaseId>, CompileError> {
        let mut branch = Branch::<D>::default();
        branch.goals.push(Goal { lit, rank: 0, width: u64::MAX / 2, is_unordered: false });
        let mut cases = Vec::new();
        if !self.settle(&mut branch, kind)? {
            return Ok(cases);
        }
        // The cases of a plain union are those of its branches, which other unions may share.
        if let [Clause { goal, options: Some(options) }] = &branch.clauses[..]
            && !branch.is_constrained
            && !goal.is_unordered
            && !goal.lit.is_negated()
            && matches!(self.terms.term(goal.lit), Term::Any(_))
            && self.can_descend()
        {
            for &option in options.iter() {
                let more = self.cases(option, kind)?;
                self.fuel.spend(2 * more.len())?;
                cases.extend_from_slice(&more);
            }
            cases.sort_unstable();
            cases.dedup();
            return self.check_count(cases.len()).map(|()| cases);
        }
        self.split(branch, kind, true, &mut |solver, draft: D| {
            draft.finish(solver, kind, &mut cases)?;
            solver.check_count(cases.len())
        })?;
        Ok(cases)
    }

    /// Splits a settled branch until no clause is left, and hands each draft to `done`.
    pub fn split<D: Draft<'d>>(
        &mut self,
        first: Branch<D>,
        kind: Types,
        may_absorb: bool,
        done: &mut dyn FnMut(&mut Self, D) -> Result<(), CompileError>,
    ) -> Result<(), CompileError> {
        // Each open split is one branch and the options that it has yet to try.
        let mut splits = Vec::new();
        let mut next = Some(first);
        loop {
            if let Some(mut branch) = next.take() {
                let choice = match branch.clauses.is_empty() {
                    true => None,
                    false if may_absorb => D::absorb(&mut branch, self)?,
                    false => Some(0),
                };
                match choice.map(|index| branch.clauses.remove(index)) {
                    None => done(self, branch.draft)?,
                    Some(Clause { goal, options }) => {
                        self.note_culprit(goal.lit);
                        let options = options.unwrap_or_else(|| self.options(goal.lit));
                        splits.push((branch, goal, options, 0usize));
                    }
                }
            }
            let Some((parent, goal, options, tried)) = splits.last_mut() else { return Ok(()) };
            let Some(&option) = options.get(*tried) else {
                splits.pop();
                continue;
            };
            *tried += 1;
            let size = parent.draft.size() + parent.clauses.len() + parent.seen.as_slice().len();
            self.fuel.spend(30 + size)?;
            let mut branch = parent.clone();
            branch.goals.push(goal.with(option));
            next = self.settle(&mut branch, kind)?.then_some(branch);
        }
    }

    /// Works off the goals and every clause that is no real choice. False if the branch is dead.
    fn settle<D: Draft<'d>>(
        &mut self,
        branch: &mut Branch<D>,
        kind: Types,
    ) -> Result<bool, CompileError> {
        while !branch.goals.is_empty() {
            while let Some(goal) = branch.goals.pop() {
                self.fuel.spend(self.visit_work)?;
                if !self.take_goal(branch, kind, goal) {
                    return Ok(false);
                }
            }
            for mut clause in std::mem::take(&mut branch.clauses) {
                self.fuel.spend(3)?;
                if self.implies(&branch.draft, kind, clause.goal.lit) {
                    continue;
                }
                let options =
                    clause.options.take().unwrap_or_else(|| self.options(clause.goal.lit));
                let open: Lits = options
                    .iter()
                    .copied()
                    .filter(|&option| !self.refutes(&branch.draft, kind, option))
                    .collect();
                match open[..] {
                    [] => return Ok(false),
                    [only] => branch.goals.push(clause.goal.with(only)),
                    _ => {
                        let options =
                            if open.len() == options.len() { options } else { open[..].into() };
                        branch.clauses.push(Clause { options: Some(options), ..clause });
                    }
                }
            }
        }
        Ok(true)
    }

    fn take_goal<D: Draft<'d>>(&mut self, branch: &mut Branch<D>, kind: Types, goal: Goal) -> bool {
        let lit = goal.lit;
        if let Some(verdict) = self.terms.verdict(lit, kind) {
            return verdict;
        }
        match *self.terms.term(lit) {
            Term::Relaxed(_) => return true,
            Term::Ref(_) if !branch.seen.insert(lit) => return true,
            Term::Between { narrow, wide } => {
                self.narrowings += 1;
                branch.goals.push(goal.with(if lit.is_negated() { !wide } else { narrow }));
                return true;
            }
            _ => {}
        }
        match self.shape(lit) {
            Shape::Same(inner) => {
                let is_unordered =
                    goal.is_unordered || matches!(self.terms.term(lit), Term::Unordered(_));
                branch.goals.push(Goal { is_unordered, ..goal }.with(inner));
            }
            Shape::All(operands) => {
                // A branch that dies early never takes the rest of them.
                self.fuel.charge(operands.len() / 2);
                let width = goal.width / operands.len() as u64;
                for (index, &operand) in operands.iter().enumerate().rev() {
                    let goal = goal.with(operand.negated_if(lit.is_negated()));
                    branch.goals.push(Goal {
                        rank: goal.rank + index as u64 * width,
                        width,
                        ..goal
                    });
                }
            }
            Shape::Choice => branch.clauses.push(Clause { goal, options: None }),
            Shape::Atom if branch.is_constrained && branch.draft.conflicts(self, kind, lit) => {
                return false;
            }
            Shape::Atom => {
                branch.is_constrained = true;
                branch.draft.add(self, goal);
            }
        }
        true
    }

    /// The operands of `Shape::All` are still to be given the sign of `lit`.
    fn shape(&self, lit: Lit) -> Shape {
        match (self.terms.term(lit), lit.is_negated()) {
            (Term::All(lits), false) | (Term::Any(lits), true) => Shape::All(lits.clone()),
            (&Term::Only(one, index), _) => {
                let others = self.terms.operands(one);
                let own = others[index as usize];
                let others =
                    (0..).zip(others).filter(|&(other, _)| other != index).map(|(_, other)| !other);
                Shape::All(std::iter::once(own).chain(others).collect())
            }
            (Term::Ref(_), _) => Shape::Same(self.terms.resolve(lit)),
            (&Term::Unordered(inner), negate) => Shape::Same(inner.negated_if(negate)),
            (Term::All(_) | Term::Any(_) | Term::One(_) | Term::Branch { .. }, _)
            | (Term::Properties(_) | Term::Required(_), true) => Shape::Choice,
            _ => Shape::Atom,
        }
    }

    /// Whether every value of the draft satisfies `lit`. It may miss that.
    pub fn implies<D: Draft<'d>>(&mut self, draft: &D, kind: Types, lit: Lit) -> bool {
        self.refutes(draft, kind, !lit)
    }

    /// Whether no value of the draft satisfies `lit`. It may miss that.
    pub fn refutes<D: Draft<'d>>(&mut self, draft: &D, kind: Types, lit: Lit) -> bool {
        // A discriminator settles most questions, and at a fraction of the cost of a nested solve.
        let was_shallow = std::mem::replace(&mut self.is_shallow, true);
        let skipped = self.skipped_probes;
        let mut visits = 0;
        let mut is_refuted = self.refutes_within(draft, kind, lit, &mut visits, 0);
        self.is_shallow = was_shallow;
        if !is_refuted && !was_shallow && self.skipped_probes != skipped {
            is_refuted = self.refutes_within(draft, kind, lit, &mut visits, 0);
        }
        is_refuted
    }

    fn refutes_within<D: Draft<'d>>(
        &mut self,
        draft: &D,
        kind: Types,
        lit: Lit,
        visits: &mut u32,
        depth: u32,
    ) -> bool {
        *visits += 1;
        if !self.fuel.charge(self.visit_work + 2) {
            return false;
        }
        if let Some(verdict) = self.terms.verdict(lit, kind) {
            return !verdict;
        }
        if *visits > MAX_VISITS || depth > MAX_DEPTH {
            return false;
        }
        let negate = lit.is_negated();
        let mut refutes = |solver: &mut Self, lit: Lit| {
            solver.refutes_within(draft, kind, lit, visits, depth + 1)
        };
        match *self.terms.term(lit) {
            Term::Relaxed(_) => return false,
            Term::One(_) | Term::Only(..) if negate => return false,
            Term::Between { narrow, wide } => {
                return refutes(self, if negate { !narrow } else { wide });
            }
            Term::Only(one, index) => {
                let Term::One(lits) = self.terms.term(one) else { return false };
                let own = lits[index as usize];
                return refutes(self, own);
            }
            Term::Member { name, value, is_required } if negate => {
                self.fuel.charge(2 * self.visit_work);
                let (opposite, absent) =
                    (self.terms.member(name, !value, true), self.terms.absent(name));
                return refutes(self, opposite) && (!is_required || refutes(self, absent));
            }
            Term::Branch { test, then, otherwise } => {
                let arms = [[then.negated_if(negate), test], [otherwise.negated_if(negate), !test]];
                return arms.iter().all(|arm| arm.iter().any(|&lit| refutes(self, lit)));
            }
            _ => {}
        }
        match self.shape(lit) {
            Shape::Atom => draft.conflicts(self, kind, lit),
            Shape::Same(inner) => refutes(self, inner),
            Shape::All(operands) => {
                operands.iter().any(|operand| refutes(self, operand.negated_if(negate)))
            }
            Shape::Choice => self.options(lit).iter().all(|&option| refutes(self, option)),
        }
    }
}

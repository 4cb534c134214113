//! The cases of arrays.

use super::lit::Lit;
use super::scalars::Size;
use super::solver::Solver;
use super::tableau::{Draft, Goal};
use super::term::Term;
use super::types::Types;
use crate::automaton::text::UNBOUNDED;
use crate::error::{CompileError, ErrorKind};
use crate::json::nodes::{ArrayCase, Case, CaseId, Repeats};
use crate::json::quota::{Counter, Quota, Variant, Variants};

/// A member has a variant for each subset of the counters.
const MAX_COUNTERS: usize = 8;

/// How many of the items from position `from` on satisfy `value`.
#[derive(Clone, Copy)]
struct Count {
    from: u32,
    value: Lit,
    bounds: Counter,
}

#[derive(Clone)]
pub(super) struct ArrayDraft {
    /// The last stands for all later positions.
    slots: Vec<Lit>,
    size: Size,
    counts: Vec<Count>,
    repeats: Repeats,
    /// The last keyword that can make the case too hard.
    culprit: Lit,
}

impl Default for ArrayDraft {
    fn default() -> Self {
        Self {
            slots: vec![Lit::TRUE],
            size: Size::default(),
            counts: Vec::new(),
            repeats: Repeats::Allowed,
            culprit: Lit::TRUE,
        }
    }
}

/// An atom on items, with its sign worked in.
enum Demand {
    /// The item at a position satisfies a term, and must be there if the flag is set.
    At(u32, Lit, bool),
    From(u32, Lit),
    Count(Count),
    Repeats(Repeats),
}

fn demand(term: &Term<'_>, negate: bool) -> Option<Demand> {
    let count =
        |from, value, min, max| Demand::Count(Count { from, value, bounds: Counter { min, max } });
    Some(match *term {
        Term::Item { index, value } => Demand::At(index, value.negated_if(negate), negate),
        Term::Items { from, value } if negate => count(from, !value, 1, UNBOUNDED),
        Term::Items { from, value } => Demand::From(from, value),
        Term::Contains { value, count: bound, is_least } => match (is_least, negate) {
            (true, false) => count(0, value, bound, UNBOUNDED),
            (false, true) => count(0, value, bound + 1, UNBOUNDED),
            _ => match bound - u32::from(negate) {
                0 => Demand::From(0, !value),
                most => count(0, value, 0, most),
            },
        },
        Term::Unique => {
            Demand::Repeats(if negate { Repeats::Required } else { Repeats::Forbidden })
        }
        _ => return None,
    })
}

impl ArrayDraft {
    /// The slots of the positions in `from..to`.
    fn slots_in(&self, from: u32, to: u32) -> &[Lit] {
        let last = self.slots.len() - 1;
        if from >= to {
            &[]
        } else {
            &self.slots[last.min(from as usize)..=last.min(to as usize - 1)]
        }
    }

    /// Gives every position before `end` a slot of its own.
    fn spread(&mut self, end: u32) {
        let rest = self.slots[self.slots.len() - 1];
        self.slots.resize(self.slots.len().max(end as usize + 1), rest);
    }
}

impl<'d> Draft<'d> for ArrayDraft {
    fn conflicts(&self, solver: &mut Solver<'_, 'd>, _: Types, atom: Lit) -> bool {
        let Size { min, max } = self.size;
        match demand(solver.terms.term(atom), atom.is_negated()) {
            None => self.size.with(&solver.terms, atom).is_some_and(Size::is_empty),
            Some(Demand::At(index, value, is_present)) => {
                is_present && index >= max
                    || (is_present || index < min)
                        && solver.are_disjoint(self.slots_in(index, index + 1)[0], value)
            }
            Some(Demand::From(from, value)) => {
                self.slots_in(from, min).iter().any(|&slot| solver.are_disjoint(slot, value))
            }
            Some(Demand::Count(Count { from, value, bounds })) => {
                bounds.min > 0
                    && self.slots_in(from, max).iter().all(|&slot| solver.are_disjoint(slot, value))
            }
            Some(Demand::Repeats(repeats)) => {
                self.repeats != Repeats::Allowed && self.repeats != repeats
                    || repeats == Repeats::Required && max < 2
            }
        }
    }

    fn add(&mut self, solver: &mut Solver<'_, 'd>, goal: Goal) {
        self.size = self.size.with(&solver.terms, goal.lit).unwrap_or(self.size);
        match demand(solver.terms.term(goal.lit), goal.lit.is_negated()) {
            None => {}
            Some(Demand::At(index, value, is_present)) => {
                self.spread(index + 1);
                self.slots[index as usize] = solver.terms.and(self.slots[index as usize], value);
                self.size.min = self.size.min.max(if is_present { index + 1 } else { 0 });
            }
            Some(Demand::From(from, value)) => {
                self.spread(from);
                if !solver.fuel.charge(3 * (self.slots.len() - from as usize)) {
                    return;
                }
                self.slots[from as usize..]
                    .iter_mut()
                    .for_each(|slot| *slot = solver.terms.and(*slot, value));
            }
            Some(Demand::Count(count)) => {
                self.culprit = goal.lit;
                self.spread(count.from);
                solver.fuel.charge(self.counts.len() / 8);
                match self
                    .counts
                    .iter_mut()
                    .find(|known| (known.from, known.value) == (count.from, count.value))
                {
                    Some(Count { bounds, .. }) => {
                        *bounds = Counter {
                            min: bounds.min.max(count.bounds.min),
                            max: bounds.max.min(count.bounds.max),
                        };
                    }
                    None => self.counts.push(count),
                }
            }
            Some(Demand::Repeats(repeats)) => {
                (self.repeats, self.culprit) = (repeats, goal.lit);
                self.size.min = self.size.min.max(if repeats == Repeats::Required { 2 } else { 0 });
            }
        }
    }

    fn size(&self) -> usize {
        self.slots.len() + self.counts.len()
    }

    fn finish(
        mut self,
        solver: &mut Solver<'_, 'd>,
        _: Types,
        out: &mut Vec<CaseId>,
    ) -> Result<(), CompileError> {
        let Size { min, max } = self.size;
        if min > max {
            return Ok(());
        }
        solver.note_culprit(self.culprit);
        solver.fuel.spend(10 * self.slots.len())?;
        for count in self.counts.iter_mut().filter(|count| count.bounds.max >= max) {
            count.bounds.max = UNBOUNDED;
        }
        self.counts.retain(|count| count.bounds != Counter { min: 0, max: UNBOUNDED });
        let mut slots = smallvec::SmallVec::new();
        for (position, &slot) in (0..).zip(&self.slots) {
            let counts = self
                .counts
                .iter()
                .map(|count| (position >= count.from).then_some((count.value, count.bounds)));
            slots.push(solver.variants(slot, counts, self.repeats)?);
        }
        let quota = Quota::new(self.counts.iter().map(|count| count.bounds).collect());
        out.push(solver.add_case(Case::Array(Box::new(ArrayCase {
            slots,
            min,
            max,
            quota,
            repeats: self.repeats,
            item_lists: Default::default(),
        }))));
        Ok(())
    }
}

impl Solver<'_, '_> {
    /// Splits a member's schema by the counters that it can add to. A member that is not counted
    /// must really fail the counter's term only if the counter has a maximum, or if members must
    /// differ: there `1.0` would use up the value that a count of `1` still needs.
    pub fn variants(
        &mut self,
        value: Lit,
        counters: impl ExactSizeIterator<Item = Option<(Lit, Counter)>>,
        repeats: Repeats,
    ) -> Result<Variants, CompileError> {
        if counters.len() > MAX_COUNTERS {
            let message = format!(
                "one array or object has more than {MAX_COUNTERS} conditions on some of its members"
            );
            return Err(CompileError::new(ErrorKind::Unsupported, message));
        }
        let mut variants = smallvec::SmallVec::<[_; 2]>::from_slice(&[(value, 0)]);
        for (bit, (term, bounds)) in
            counters.enumerate().filter_map(|(bit, counter)| Some((bit, counter?)))
        {
            for (value, hits) in std::mem::take(&mut variants) {
                self.fuel.spend(20)?;
                let (never, always) =
                    (self.are_disjoint(value, term), self.are_disjoint(value, !term));
                if !always {
                    let is_free = never || bounds.max == UNBOUNDED && repeats != Repeats::Forbidden;
                    variants
                        .push((if is_free { value } else { self.terms.and(value, !term) }, hits));
                }
                if !never {
                    variants.push((
                        if always { value } else { self.terms.and(value, term) },
                        hits | 1 << bit,
                    ));
                }
            }
        }
        Ok(variants
            .into_iter()
            .map(|(value, hits)| Variant { node: self.node(value), hits })
            .collect())
    }
}

//! Gathers the constraints of an object's case, and finds conflicts among them early.

use super::check::Check;
use super::factors::DraftFactor;
use super::lit::{Lit, Lits};
use super::scalars::Size;
use super::solver::Solver;
use super::tableau::{Branch, Draft, Goal};
use super::term::{Property, Rule, Term};
use super::types::Types;
use super::values::Scalar;
use crate::automaton::text::UNBOUNDED;
use crate::error::CompileError;
use crate::json::nodes::CaseId;

/// Names that only `required` lists come after all that `properties` declares.
const UNDECLARED_RANK: u64 = u64::MAX / 2;
/// Up to this many names are put in their places one by one.
const FEW_NAMES: usize = 16;

#[derive(Clone, Copy)]
pub(super) struct Slot<'d> {
    pub name: &'d str,
    /// What is asked of the value by name. The rules come on top.
    pub value: Lit,
    pub is_required: bool,
    pub is_ordered: bool,
    /// The place of its first declaration. A name that only a negation mentions has none.
    pub rank: Option<(u64, u32)>,
}

impl<'d> Slot<'d> {
    pub fn new(name: &'d str) -> Self {
        Self { name, value: Lit::TRUE, is_required: false, is_ordered: false, rank: None }
    }

    pub fn declare(&mut self, rank: Option<(u64, u32)>) {
        self.rank = self.rank.into_iter().chain(rank).min();
    }
}

#[derive(Clone, Default)]
pub(super) struct ObjectDraft<'d> {
    /// Sorted by name.
    pub slots: Vec<Slot<'d>>,
    pub rules: Vec<Rule>,
    /// Negated rules: some member has such a key and a value that satisfies `value`.
    pub obligations: Vec<Rule>,
    pub size: Size,
    pub has_properties: bool,
    pub factors: Vec<DraftFactor<'d>>,
    /// The last keyword that can make the case too hard.
    pub culprit: Option<Lit>,
}

fn find<'a, 'd>(properties: &'a [Property<'d>], name: &str) -> Option<&'a Property<'d>> {
    properties
        .binary_search_by(|property| property.name.cmp(name))
        .ok()
        .map(|index| &properties[index])
}

impl<'d> Solver<'_, 'd> {
    pub fn is_excepted(&self, rule: &Rule, name: &str) -> bool {
        find(self.terms.declared(rule.except), name).is_some()
    }

    fn certainly_covers(&mut self, rule: &Rule, name: &str) -> bool {
        !self.is_excepted(rule, name)
            && Check::new(&self.terms, self.fuel, Scalar::String(name), false).holds(rule.keys)
    }
}

impl<'d> ObjectDraft<'d> {
    pub fn slot(&self, name: &str) -> Option<&Slot<'d>> {
        self.slots.binary_search_by(|slot| slot.name.cmp(name)).ok().map(|index| &self.slots[index])
    }

    /// Makes sure of a slot for each name, in one pass however many there are.
    pub fn mention(&mut self, names: impl Iterator<Item = &'d str>) {
        let known = self.slots.len();
        for name in names {
            if self.slots[..known].binary_search_by(|slot| slot.name.cmp(name)).is_err() {
                self.slots.push(Slot::new(name));
            }
        }
        if self.slots.len() > known {
            self.slots.sort_by_key(|slot| slot.name);
            self.slots.dedup_by_key(|slot| slot.name);
        }
    }

    pub fn slot_mut(&mut self, name: &'d str) -> &mut Slot<'d> {
        let index =
            self.slots.binary_search_by(|slot| slot.name.cmp(name)).unwrap_or_else(|index| {
                self.slots.insert(index, Slot::new(name));
                index
            });
        &mut self.slots[index]
    }

    pub fn required(&self) -> impl Iterator<Item = &Slot<'d>> {
        self.slots.iter().filter(|slot| slot.is_required)
    }

    /// Whether the required members and `more` are too many for `size`.
    fn is_over(&self, solver: &mut Solver<'_, 'd>, size: Size, more: usize) -> bool {
        size.max != UNBOUNDED
            && solver.fuel.charge(self.slots.len() / 4)
            && self.required().count() + more > size.max as usize
    }

    /// Readies the slots for `names`, each of which [`slot_mut`](Self::slot_mut) is asked for next.
    fn expect(
        &mut self,
        solver: &mut Solver<'_, 'd>,
        names: impl ExactSizeIterator<Item = &'d str>,
    ) {
        solver.fuel.charge(5 * names.len() + names.len().min(FEW_NAMES) * self.slots.len() / 8);
        if names.len() > FEW_NAMES {
            self.mention(names);
        }
    }

    /// Whether the member `name` cannot be there with a value that satisfies `value`.
    pub fn rules_out(&self, solver: &mut Solver<'_, 'd>, name: &str, value: Lit) -> bool {
        if !solver.fuel.charge(self.rules.len()) {
            return false;
        }
        let by_name = self.slot(name).map(|slot| slot.value);
        let by_rule = self.rules.iter().filter(|rule| solver.certainly_covers(rule, name));
        let all: Lits = by_name.into_iter().chain(by_rule.map(|rule| rule.value)).collect();
        // With nothing known of the name, even `false` is no conflict: whoever asks whether the
        // opposite is implied would then drop the name's declaration.
        all.into_iter().any(|known| solver.are_disjoint(known, value))
    }

    /// Whether every member that the negation of `rule` could be met by is ruled out.
    fn implies_rule(&self, solver: &mut Solver<'_, 'd>, rule: &Rule) -> bool {
        self.rules.iter().any(|own| {
            let excepted = solver.terms.declared(own.except).len();
            solver.fuel.charge(1 + excepted)
                && (own.keys == Lit::TRUE || own.keys == rule.keys)
                && solver.are_disjoint(own.value, !rule.value)
                && (0..excepted).all(|index| {
                    let name = solver.terms.declared(own.except)[index].name;
                    solver.is_excepted(rule, name) || self.rules_out(solver, name, !rule.value)
                })
        })
    }
}

impl<'d> Draft<'d> for ObjectDraft<'d> {
    fn conflicts(&self, solver: &mut Solver<'_, 'd>, _: Types, atom: Lit) -> bool {
        match solver.terms.term(atom).clone() {
            Term::Properties(properties) => {
                solver.fuel.charge(self.slots.len().min(properties.len()));
                let is_required = |name| self.slot(name).is_some_and(|slot| slot.is_required);
                if properties.len() < self.slots.len() {
                    return properties.iter().any(|asked| {
                        is_required(asked.name) && self.rules_out(solver, asked.name, asked.value)
                    });
                }
                self.required().any(|slot| {
                    find(&properties, slot.name)
                        .is_some_and(|asked| self.rules_out(solver, slot.name, asked.value))
                })
            }
            Term::Required(names) => {
                solver.fuel.charge(2 * names.len());
                names.iter().any(|name| self.rules_out(solver, name, Lit::TRUE))
            }
            Term::Member { name, value, is_required } => {
                let was_required = self.slot(name).is_some_and(|slot| slot.is_required);
                is_required && !was_required && self.is_over(solver, self.size, 1)
                    || (is_required || was_required) && self.rules_out(solver, name, value)
            }
            Term::Each(rule) if atom.is_negated() => self.implies_rule(solver, &rule),
            Term::Each(rule) => {
                solver.fuel.charge(self.slots.len() + self.obligations.len() / 4);
                self.obligations.contains(&Rule { value: !rule.value, ..rule })
                    || self.required().any(|slot| {
                        solver.certainly_covers(&rule, slot.name)
                            && self.rules_out(solver, slot.name, rule.value)
                    })
            }
            _ => self
                .size
                .with(&solver.terms, atom)
                .is_some_and(|size| size.is_empty() || self.is_over(solver, size, 0)),
        }
    }

    fn add(&mut self, solver: &mut Solver<'_, 'd>, goal: Goal) {
        match solver.terms.term(goal.lit).clone() {
            Term::Properties(properties) => {
                self.has_properties = true;
                if self.slots.is_empty() {
                    solver.fuel.charge(5 * properties.len());
                    let slot = |property: &Property<'d>| Slot {
                        value: property.value,
                        rank: Some((goal.rank, property.index)),
                        ..Slot::new(property.name)
                    };
                    return self.slots.extend(properties.iter().map(slot));
                }
                self.expect(solver, properties.iter().map(|property| property.name));
                for property in properties.iter() {
                    let slot = self.slot_mut(property.name);
                    slot.value = solver.terms.and(slot.value, property.value);
                    slot.declare(Some((goal.rank, property.index)));
                }
            }
            Term::Required(names) => {
                self.expect(solver, names.iter().copied());
                for (index, name) in (0..).zip(names.iter()) {
                    let slot = self.slot_mut(name);
                    slot.is_required = true;
                    slot.is_ordered |= !goal.is_unordered;
                    slot.declare(Some((UNDECLARED_RANK + goal.rank, index)));
                }
            }
            Term::Member { name, value, is_required } => {
                solver.fuel.charge(self.slots.len() / 8);
                let slot = self.slot_mut(name);
                slot.value = solver.terms.and(slot.value, value);
                slot.is_required |= is_required;
            }
            Term::Each(rule) => {
                let list =
                    if goal.lit.is_negated() { &mut self.obligations } else { &mut self.rules };
                let rule = Rule { value: rule.value.negated_if(goal.lit.is_negated()), ..rule };
                solver.fuel.charge(list.len() / 8);
                if !list.contains(&rule) {
                    list.push(rule);
                }
                if rule.keys != Lit::TRUE || goal.lit.is_negated() {
                    self.culprit = Some(goal.lit);
                }
            }
            _ => self.size = self.size.with(&solver.terms, goal.lit).unwrap_or(self.size),
        }
    }

    fn size(&self) -> usize {
        self.slots.len() + self.rules.len()
    }

    fn finish(
        self,
        solver: &mut Solver<'_, 'd>,
        _: Types,
        out: &mut Vec<CaseId>,
    ) -> Result<(), CompileError> {
        self.build(solver, out)
    }

    fn absorb(
        branch: &mut Branch<Self>,
        solver: &mut Solver<'_, 'd>,
    ) -> Result<Option<usize>, CompileError> {
        super::factors::absorb(branch, solver)
    }
}

//! Builds an object's cases from its draft: the declared members, and the classes of other keys.

use std::sync::Arc;

use super::lit::Lit;
use super::objects::{ObjectDraft, Slot};
use super::solver::Solver;
use super::term::{Rule, Term};
use super::types::Types;
use super::values::Scalar;
use crate::automaton::spelling::push_plain_str;
use crate::automaton::text::UNBOUNDED;
use crate::error::{CompileError, ErrorKind};
use crate::interner::SharedDfa;
use crate::json::KeyOrder;
use crate::json::nodes::{Case, CaseId, Demand, Factor, KeyClass, Member, ObjectCase, Repeats};
use crate::json::quota::{Counter, Quota};
use crate::mask::words::Words;

/// A class with at most this many keys can be listed as members instead.
const MAX_LISTED_KEYS: u64 = 256;

const AT_LEAST_ONE: Counter = Counter { min: 1, max: UNBOUNDED };

/// Undeclared keys that the same rules speak of.
#[derive(Clone, Copy)]
struct Class {
    keys: Lit,
    value: Lit,
    /// A bit for each obligation that such a key can meet.
    obligations: u64,
    /// Whether no rule speaks of it.
    is_silent: bool,
}

impl<'d> ObjectDraft<'d> {
    pub fn build(
        mut self,
        solver: &mut Solver<'_, 'd>,
        out: &mut Vec<CaseId>,
    ) -> Result<(), CompileError> {
        solver.note_culprit(self.culprit.unwrap_or(Lit::TRUE));
        if let Some(keys) = &solver.settings.writable.keys {
            let keys = !solver.terms.add(Term::Matches(SharedDfa(keys.clone())));
            self.rules.push(Rule { except: Lit::FALSE, keys, value: Lit::FALSE });
        }
        for index in 0..self.rules.len() + self.obligations.len() {
            let rule = self
                .rules
                .get(index)
                .unwrap_or_else(|| &self.obligations[index - self.rules.len()]);
            let declared = solver.terms.declared(rule.except);
            solver.fuel.spend(declared.len())?;
            self.mention(declared.iter().map(|property| property.name));
        }
        let is_declared = self.slots.iter().any(|slot| slot.rank.is_some())
            || self.has_properties && solver.is_at_root;
        let is_closed = !solver.settings.extra_keys
            && is_declared
            && self.size.min as usize <= self.slots.len();
        // An obligation that only an unoffered key could meet is not thereby impossible.
        let is_narrowed = is_closed || solver.settings.writable.strings.is_some();
        solver.narrowings += u32::from(is_narrowed && !self.obligations.is_empty());
        let mut classes = Vec::new();
        for class in
            self.classes(solver)?.into_iter().filter(|class| !(is_closed && class.is_silent))
        {
            for &key in solver.cases(class.keys, Types::STRING)?.iter() {
                match self.listed_keys(solver, key) {
                    Some(names) => {
                        let work = names.iter().map(|name| 10 + name.len() / 4).sum::<usize>();
                        solver.fuel.spend(work + self.slots.len())?;
                        self.mention(
                            names.iter().map(|name| &*solver.settings.names.alloc_str(name)),
                        );
                    }
                    None => classes.push((key, class)),
                }
            }
        }

        // Each obligation is met by one declared member, or else left to an undeclared one.
        let mut pending = vec![(self, 0, 0u64)];
        while let Some((draft, index, left)) = pending.pop() {
            solver.fuel.spend(30 + 10 * draft.slots.len())?;
            let Some(&obligation) = draft.obligations.get(index) else {
                let case = draft.case(solver, &classes, left, is_closed)?;
                out.push(solver.add_case(Case::Object(Box::new(case))));
                solver.check_count(out.len())?;
                continue;
            };
            let can_meet = |solver: &mut Solver<'_, 'd>, name| {
                !solver.is_excepted(&obligation, name)
                    && solver.holds(obligation.keys, Scalar::String(name))
            };
            let meets = |slot: &Slot<'d>| {
                can_meet(solver, slot.name)
                    && (obligation.value == Lit::TRUE
                        || draft.rules_out(solver, slot.name, !obligation.value))
            };
            if draft.required().any(meets) {
                pending.push((draft, index + 1, left));
                continue;
            }
            for (place, slot) in draft.slots.iter().enumerate() {
                if can_meet(solver, slot.name)
                    && !draft.rules_out(solver, slot.name, obligation.value)
                {
                    solver.fuel.spend(draft.slots.len())?;
                    let mut taker = draft.clone();
                    taker.slots[place] = Slot {
                        is_required: true,
                        value: solver.terms.and(slot.value, obligation.value),
                        ..*slot
                    };
                    pending.push((taker, index + 1, left));
                }
            }
            if classes.iter().any(|(_, class)| class.obligations >> index & 1 != 0) {
                pending.push((draft, index + 1, left | 1 << index));
            }
        }
        Ok(())
    }

    /// Splits the undeclared keys by every rule and obligation.
    fn classes(&self, solver: &mut Solver<'_, 'd>) -> Result<Vec<Class>, CompileError> {
        if self.obligations.len() > 64 {
            return Err(CompileError::new(
                ErrorKind::Unsupported,
                "one object has too many negated rules on its keys",
            ));
        }
        let mut classes =
            vec![Class { keys: Lit::TRUE, value: Lit::TRUE, obligations: 0, is_silent: true }];
        let rules = self.rules.iter().map(|rule| (rule, 0));
        for (rule, bit) in rules.chain(self.obligations.iter().zip((0..64).map(|index| 1 << index)))
        {
            for class in std::mem::take(&mut classes) {
                solver.fuel.spend(20)?;
                let mut inside = Class { keys: solver.terms.and(class.keys, rule.keys), ..class };
                let outside = Class { keys: solver.terms.and(class.keys, !rule.keys), ..class };
                if bit == 0 {
                    inside.value = solver.terms.and(class.value, rule.value);
                    inside.is_silent &= matches!(
                        (solver.terms.term(rule.value), &solver.settings.writable.members),
                        (Term::Matches(dfa), Some([_, strings])) if Arc::ptr_eq(&dfa.0, strings)
                    );
                } else {
                    inside.obligations |= bit;
                }
                let narrowings = solver.narrowings;
                let mut is_empty = |keys| {
                    Ok::<_, CompileError>(
                        keys == Lit::FALSE
                            || keys != class.keys && solver.cases(keys, Types::STRING)?.is_empty(),
                    )
                };
                // A class that stays whole keeps its simpler description.
                if inside.value != Lit::FALSE && is_empty(inside.keys)? {
                    classes.push(if solver.narrowings == narrowings { class } else { outside });
                } else {
                    classes.extend(
                        [inside, outside]
                            .into_iter()
                            .filter(|part| part.keys != Lit::FALSE && part.value != Lit::FALSE),
                    );
                }
            }
        }
        Ok(classes)
    }

    /// The keys of a case, where they have to be members: an obligation could starve in a class
    /// that runs out.
    fn listed_keys(&self, solver: &mut Solver<'_, 'd>, key: CaseId) -> Option<Vec<String>> {
        match solver.nodes.case(key) {
            Case::Strings(words) => Some(words.decoded().collect()),
            Case::Text(text, _) if !self.obligations.is_empty() => {
                text.dfa.words(text.min, text.max, MAX_LISTED_KEYS, solver.fuel)
            }
            _ => None,
        }
    }

    /// What the rules ask of a member's value, and whether any speaks of it.
    fn ruled_value(&self, solver: &mut Solver<'_, 'd>, name: &str) -> (Lit, bool) {
        self.rules.iter().fold((Lit::TRUE, false), |(value, is_ruled), rule: &Rule| {
            if solver.is_excepted(rule, name) || solver.holds(!rule.keys, Scalar::String(name)) {
                return (value, is_ruled || rule.value == Lit::FALSE && rule.except == Lit::FALSE);
            }
            (solver.terms.and(value, rule.value), true)
        })
    }

    /// `left` has a bit for each obligation that an undeclared member must meet.
    fn case(
        &self,
        solver: &mut Solver<'_, 'd>,
        classes: &[(CaseId, Class)],
        left: u64,
        is_closed: bool,
    ) -> Result<ObjectCase, CompileError> {
        let bytes = self.slots.iter().map(|slot| slot.name.len()).sum();
        solver.fuel.spend(bytes / 4)?;
        let mut case = ObjectCase {
            names: Words::with_capacity(self.slots.len(), bytes),
            min: self.size.min,
            max: self.size.max,
            ..ObjectCase::default()
        };
        self.slots
            .iter()
            .for_each(|slot| case.names.push(b'"', |out| push_plain_str(out, slot.name)));
        let order = case.names.sort();
        let slot_of = |member: u32| &self.slots[order[member as usize] as usize];

        let mut ruled = Vec::with_capacity(if self.factors.is_empty() { 0 } else { order.len() });
        case.members.reserve_exact(order.len());
        for slot in (0..order.len() as u32).map(slot_of) {
            solver.fuel.spend(self.rules.len())?;
            let (mut value, is_ruled) = self.ruled_value(solver, slot.name);
            if is_closed && slot.rank.is_none() && !is_ruled {
                value = Lit::FALSE;
            }
            ruled.extend((!self.factors.is_empty()).then_some(value));
            let value = solver.terms.and(slot.value, value);
            case.members.push(Member {
                node: solver.node(value),
                is_required: slot.is_required,
                factor: None,
            });
        }
        if solver.settings.key_order == KeyOrder::Ordered {
            case.ordered =
                (0..order.len() as u32).filter(|&member| slot_of(member).is_ordered).collect();
            case.ordered.sort_by_key(|&member| slot_of(member).rank);
        }

        for (index, draft) in (0..).zip(&self.factors) {
            let mut factor = Factor {
                members: Vec::new(),
                options: vec![Vec::new(); draft.options.len()],
                first_bit: 0,
            };
            for (place, name) in (0..).zip(&draft.names) {
                let mut spelled = Vec::new();
                push_plain_str(&mut spelled, name);
                spelled.push(b'"');
                let Some(member) = case.names.find(&spelled) else { continue };
                factor.members.push(member);
                case.members[member as usize].factor = Some((index, place));
                for (demands, option) in factor.options.iter_mut().zip(&draft.options) {
                    let (value, is_required) = option[place as usize];
                    let value = solver.terms.and(value, ruled[member as usize]);
                    demands.push(Demand { node: solver.node(value), is_required });
                }
            }
            case.factors.push(factor);
        }

        let open = || (0..self.obligations.len()).filter(|index| left >> index & 1 != 0);
        case.quota = Quota::new(open().map(|_| AT_LEAST_ONE).collect());
        for &(key, class) in classes {
            let counters = open().map(|index| {
                (class.obligations >> index & 1 != 0)
                    .then_some((self.obligations[index].value, AT_LEAST_ONE))
            });
            let variants = solver.variants(
                class.value,
                counters.collect::<Vec<_>>().into_iter(),
                Repeats::Allowed,
            )?;
            let is_needed = class.obligations & left != 0;
            let capacity = self.free_keys(
                solver,
                key,
                if is_needed { UNBOUNDED } else { self.size.min.max(64) },
            );
            // Nor can it starve in a larger class, if the object ends before that runs out.
            if is_needed && capacity < case.max {
                case.max = capacity.saturating_add(self.required().count() as u32).min(case.max);
                solver.narrowings += 1;
            }
            case.classes.push(KeyClass { key, variants, capacity });
        }
        Ok(case)
    }

    /// How many keys of a class are not declared, counted up to `cap`.
    fn free_keys(&self, solver: &mut Solver<'_, 'd>, key: CaseId, cap: u32) -> u32 {
        let Case::Text(text, _) = solver.nodes.case(key) else { return 0 };
        if text.max == UNBOUNDED && text.dfa.longest(text.dfa.start()) == UNBOUNDED {
            return UNBOUNDED;
        }
        let is_declared =
            |slot: &&Slot| solver.fuel.charge(2 + slot.name.len() / 4) && text.matches(slot.name);
        let declared = self.slots.iter().filter(is_declared).count() as u64;
        (text.dfa.count(text.min, text.max, u64::from(cap) + declared, solver.fuel) - declared)
            as u32
    }
}

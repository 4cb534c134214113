//! Keeps independent choices about an object's members apart, instead of multiplying them out.

use hashbrown::HashMap;

use super::lit::Lit;
use super::objects::ObjectDraft;
use super::solver::Solver;
use super::tableau::{Branch, Clause};
use super::term::Term;
use super::types::Types;
use crate::automaton::text::UNBOUNDED;
use crate::error::CompileError;

/// Choices with no more combinations than this become plain cases, which run faster and keep the
/// order of the keys that they require.
const MAX_PLAIN_CASES: usize = 16;

#[derive(Clone)]
pub(super) struct DraftFactor<'d> {
    pub names: Vec<&'d str>,
    /// For each name, its value and whether it is required.
    pub options: Vec<Vec<(Lit, bool)>>,
}

/// Turns all clauses into factors, or else gives the one to split on.
pub(super) fn absorb<'d>(
    branch: &mut Branch<ObjectDraft<'d>>,
    solver: &mut Solver<'_, 'd>,
) -> Result<Option<usize>, CompileError> {
    let widths = branch
        .clauses
        .iter()
        .map(|clause| clause.options.as_ref().map_or(2, |options| options.len()));
    let draft = &branch.draft;
    // A bound on the number of members would tie all choices together.
    let can_pad = draft.rules.is_empty() && solver.settings.extra_keys;
    let is_counted = draft.size.max != UNBOUNDED
        || draft.size.min as usize > draft.required().count() && !can_pad;
    if branch.clauses.len() < 2
        || widths.fold(1, usize::saturating_mul) <= MAX_PLAIN_CASES
        || is_counted
        || !draft.obligations.is_empty()
    {
        return Ok(Some(0));
    }
    let mut names = Vec::new();
    for (index, clause) in branch.clauses.iter().enumerate() {
        match open_names(solver, draft, clause)? {
            Some(open) => names.push(open),
            None => return Ok(Some(index)),
        }
    }
    let groups = group(&names);
    if groups.len() < 2 {
        return Ok(Some(0));
    }
    let mut factors = Vec::new();
    let mut declared = Vec::new();
    for group in groups {
        let mut factor = DraftFactor {
            names: group.iter().flat_map(|&index| &names[index]).copied().collect(),
            options: Vec::new(),
        };
        factor.names.sort_unstable();
        factor.names.dedup();
        solver.fuel.spend(draft.slots.len())?;
        let clauses = group.iter().map(|&index| branch.clauses[index].clone()).collect();
        solver.split(
            Branch::new(draft.clone(), clauses),
            Types::OBJECT,
            false,
            &mut |solver, option: ObjectDraft<'d>| {
                solver.fuel.spend(10 * factor.names.len())?;
                let slots = factor.names.iter().map(|name| option.slot(name));
                declared.extend(slots.clone().flatten().map(|slot| (slot.name, slot.rank)));
                factor.options.push(
                    slots
                        .map(|slot| {
                            slot.map_or((Lit::TRUE, false), |slot| (slot.value, slot.is_required))
                        })
                        .collect(),
                );
                solver.check_count(factor.options.len())
            },
        )?;
        factors.push(factor);
    }
    branch.draft.mention(names.into_iter().flatten());
    declared.into_iter().for_each(|(name, rank)| branch.draft.slot_mut(name).declare(rank));
    branch.draft.factors = factors;
    branch.clauses.clear();
    Ok(None)
}

/// The members that a clause speaks of and the draft has not settled; `None` if it speaks of more
/// than named members.
fn open_names<'d>(
    solver: &mut Solver<'_, 'd>,
    draft: &ObjectDraft<'d>,
    clause: &Clause,
) -> Result<Option<Vec<&'d str>>, CompileError> {
    let mut pending = clause.options.as_deref().map_or(vec![clause.goal.lit], <[Lit]>::to_vec);
    let (mut names, mut seen) = (Vec::new(), rustc_hash::FxHashSet::default());
    while let Some(lit) = pending.pop() {
        solver.fuel.spend(10)?;
        let is_decided = solver.terms.verdict(lit, Types::OBJECT).is_some();
        if is_decided || !seen.insert(lit.term_id()) {
            continue;
        }
        let is_required = |name| draft.slot(name).is_some_and(|slot| slot.is_required);
        match solver.terms.term(lit).clone() {
            Term::Properties(properties) => {
                solver.fuel.spend(5 * properties.len())?;
                for property in properties.iter() {
                    let (name, value) = (property.name, property.value);
                    let is_settled = draft.rules_out(solver, name, !value)
                        || is_required(name) && draft.rules_out(solver, name, value);
                    names.extend((!is_settled).then_some(name));
                }
            }
            Term::Required(required) => {
                solver.fuel.spend(5 * required.len())?;
                names.extend(required.iter().filter(|name| !is_required(name)))
            }
            Term::Member { name, .. } => names.push(name),
            // One that is settled either way adds nothing to an option that survives.
            Term::Each(_) | Term::AtLeast(..) | Term::AtMost(..) => {
                if !solver.refutes(draft, Types::OBJECT, lit)
                    && !solver.implies(draft, Types::OBJECT, lit)
                {
                    return Ok(None);
                }
            }
            _ => pending.extend(solver.terms.operands(lit)),
        }
    }
    Ok(Some(names))
}

/// The indices of the lists, grouped so that lists which share a name are together.
fn group(lists: &[Vec<&str>]) -> Vec<Vec<usize>> {
    let mut users: HashMap<&str, Vec<usize>> = HashMap::new();
    for (index, names) in lists.iter().enumerate() {
        names.iter().for_each(|name| users.entry(name).or_default().push(index));
    }
    let mut is_placed = vec![false; lists.len()];
    let mut groups = Vec::new();
    for first in 0..lists.len() {
        let (mut group, mut pending) = (Vec::new(), vec![first]);
        while let Some(index) = pending.pop() {
            if !std::mem::replace(&mut is_placed[index], true) {
                group.push(index);
                pending.extend(lists[index].iter().filter_map(|name| users.remove(name)).flatten());
            }
        }
        group.sort_unstable();
        groups.extend((!group.is_empty()).then_some(group));
    }
    groups
}

//! Turns regular expressions into automata.
//!
//! A mask is cheap where few tokens run from one terminal into the next, and every state of every
//! distinct automaton costs a cache miss. So the terminals are the smallest pieces that most tokens
//! stay inside: `"\"" char* "\""` gets an automaton for `char*`, and `[a-z] [a-z0-9]*` one in all.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Host;
use super::rules::{Automaton, Expr, ExprId, Rules};
use super::shape::Shape;
use crate::automaton::dfa::Dfa;
use crate::automaton::language::Language;
use crate::automaton::nfa::{Nfa, NfaState};
use crate::automaton::text::UNBOUNDED;
use crate::error::CompileError;
use crate::limits::{Fuel, Limits};

/// The largest [`Shape::size`] that is tried as one automaton.
const LARGEST: u32 = 8192;
/// The largest choice whose repeat is always one automaton.
const SMALL: u32 = 24;
/// The most optional parts that two tied ones may have between them.
const WIDEST_GAP: usize = 16;
const SHORTEST_BLOCK: u32 = 32;
/// The work that one try may take. All tries together get a quarter of the compile's.
const WORK_OF_ONE: u64 = 1_000_000;

pub(super) struct Lifter<'a> {
    host: &'a dyn Host,
    /// `None` where the automaton would be too large.
    automata: FxHashMap<ExprId, Option<Arc<Dfa>>>,
    work_left: u64,
}

impl<'a> Lifter<'a> {
    pub fn new(host: &'a dyn Host, fuel: &Fuel) -> Self {
        Self { host, automata: FxHashMap::default(), work_left: fuel.limits.compile_work / 4 }
    }

    /// The language of `id`, if it is a wide class or a repeat that is better run as an automaton.
    pub fn single(
        &mut self,
        rules: &mut Rules,
        id: ExprId,
        fuel: &mut Fuel,
    ) -> Result<Option<Language>, CompileError> {
        match rules[id] {
            Expr::Class(_) if rules.shape(id).has_wide => {
                Ok(Some(self.host.language(determinize(rules, id, fuel)?)))
            }
            Expr::Repeat { body, max: max @ 2.., .. } => {
                let shape = rules.shape(body);
                // Such as white space and comments, which would otherwise follow each other.
                let is_mix = max == UNBOUNDED
                    && matches!(rules[body], Expr::Choice(_))
                    && shape.size <= SMALL;
                let is_worth_it = is_mix || !shape.has_wide || shape.starts_wide && shape.ends_wide;
                if shape.regular && is_worth_it { self.run(rules, &[id], fuel) } else { Ok(None) }
            }
            _ => Ok(None),
        }
    }

    /// The language of regular `parts` in a row, unless its automaton is too large.
    pub fn run(
        &mut self,
        rules: &mut Rules,
        parts: &[ExprId],
        fuel: &mut Fuel,
    ) -> Result<Option<Language>, CompileError> {
        let (id, min, max) = counted_outside(rules, parts)
            .unwrap_or_else(|| (rules.sequence(parts.iter().copied()), 0, UNBOUNDED));
        if !self.automata.contains_key(&id) {
            let compile_work = WORK_OF_ONE.min(self.work_left);
            let mut trial = Fuel::new(&Limits { compile_work, ..fuel.limits.clone() }, None);
            let fits = rules.shape(id).size <= LARGEST;
            let dfa = fits.then(|| determinize(rules, id, &mut trial).ok()).flatten();
            let spent = trial.spent().min(compile_work);
            self.work_left -= spent;
            fuel.spend(spent as usize)?;
            self.automata.insert(id, dfa.map(|dfa| self.host.share(Arc::new(dfa))));
        }
        let Some(dfa) = self.automata[&id].clone() else { return Ok(None) };
        Language { dfa, min, max }.prepared(fuel).map(Some)
    }
}

/// How many of `parts`, from the first, are so tied that many tokens would run across their ends.
pub(super) fn tied(rules: &Rules, parts: &[ExprId]) -> usize {
    let mut shapes = parts.iter().map(|&part| rules.shape(part)).take_while(|shape| shape.regular);
    let (Some(mut run), mut count) = (shapes.next(), 1) else { return 1 };
    for (index, next) in shapes.enumerate() {
        if !run.ends_wide || !next.starts_wide && !next.nullable || index > count + WIDEST_GAP {
            break;
        }
        count = if next.starts_wide { index + 2 } else { count };
        run = Shape::then(run, next);
    }
    count
}

/// A repeat of a wide `body` that is too long for one automaton, as a repeat of blocks and then a
/// rest. Few tokens run across the end of a block, and nearly all across that of the body.
pub(super) fn in_blocks(rules: &mut Rules, body: ExprId, min: u32, max: u32) -> Option<ExprId> {
    let shape = rules.shape(body);
    let block = LARGEST / 3 / shape.size.max(1);
    let is_wide = shape.regular && !shape.nullable && shape.starts_wide && shape.ends_wide;
    if !is_wide || block < SHORTEST_BLOCK || (if max == UNBOUNDED { min } else { max }) < 3 * block
    {
        return None;
    }
    let (fewest, rest_min) = (min / block, min % block);
    // The rest can be as long as a whole block more, which fills the gaps between their counts.
    let most = if max == UNBOUNDED { fewest } else { fewest.max((max - rest_min) / block - 1) };
    let rest =
        rules.repeat(body, rest_min, if max == UNBOUNDED { max } else { max - most * block });
    let block = rules.repeat(body, block, block);
    let blocks = rules.repeat(block, fewest, most);
    Some(rules.sequence([blocks, rest]))
}

/// If the length of `parts` tells how often their largest repeat goes round, frees that repeat and
/// gives the bounds on the length instead. A large count then costs no states.
fn counted_outside(rules: &mut Rules, parts: &[ExprId]) -> Option<(ExprId, u32, u32)> {
    let weight = |&index: &usize| {
        let shape = rules.shape(parts[index]);
        (shape.length.is_none(), shape.size)
    };
    let largest = (0..parts.len()).max_by_key(weight)?;
    let Expr::Repeat { body, min, max: max @ 2.. } = rules[parts[largest]] else { return None };
    let mut others = parts[..largest].iter().chain(&parts[largest + 1..]);
    let fixed = others.try_fold(0, |sum, &part| rules.shape(part).length?.checked_add(sum))?;
    let each = rules.shape(body).length?;
    let length =
        |count: u32| count.checked_mul(each)?.checked_add(fixed).filter(|&n| n != UNBOUNDED);
    let (min, max) = (length(min)?, if max == UNBOUNDED { max } else { length(max)? });
    let mut parts = parts.to_vec();
    parts[largest] = rules.repeat(body, 0, UNBOUNDED);
    Some((rules.sequence(parts), min, max))
}

/// The automaton of an expression that has no cycles, tokens or machines, and no bounds on the
/// length of an automaton.
pub(super) fn determinize(
    rules: &Rules,
    root: ExprId,
    fuel: &mut Fuel,
) -> Result<Dfa, CompileError> {
    let mut nfa = Nfa::new();
    let (start, end) = (nfa.add_state(), nfa.add_state());
    nfa.set_accepting(end);
    // No edge that an expression adds leads to its `from` or leaves its `to`.
    let mut pending = vec![(root, start, end)];
    while let Some((id, mut from, to)) = pending.pop() {
        fuel.spend(4)?;
        let mut link = |part, from, to| pending.push((part, from, to));
        match &rules[id] {
            Expr::Literal { text, caseless } => {
                fuel.spend(4 * text.len())?;
                for c in text.chars() {
                    let other = if *caseless { c.to_ascii_uppercase() } else { c };
                    let next = nfa.add_state();
                    nfa.add_chars(from, &[(other, other), (c, c)][usize::from(other == c)..], next);
                    from = next;
                }
                nfa.add_epsilon(from, to);
            }
            Expr::Class(ranges) => {
                fuel.spend(ranges.len() / 4)?;
                nfa.add_chars(from, ranges, to);
            }
            Expr::Automaton(Automaton(language)) => copy(&mut nfa, &language.dfa, from, to, fuel)?,
            Expr::Sequence(parts) => {
                for &part in parts {
                    let next = nfa.add_state();
                    link(part, std::mem::replace(&mut from, next), next);
                }
                nfa.add_epsilon(from, to);
            }
            &Expr::Repeat { body, min, max } => {
                let copies = if max == UNBOUNDED { min.max(1) } else { max };
                fuel.spend(16 * copies as usize)?;
                for copy in 0..copies {
                    let (entry, next) = (nfa.add_state(), nfa.add_state());
                    nfa.add_epsilon(from, entry);
                    link(body, entry, next);
                    if copy >= min {
                        nfa.add_epsilon(from, to);
                    }
                    if max == UNBOUNDED && copy + 1 == copies {
                        nfa.add_epsilon(next, entry);
                    }
                    from = next;
                }
                nfa.add_epsilon(from, to);
            }
            other => other.parts().iter().for_each(|&option| link(option, from, to)),
        }
    }
    nfa.determinize(start, fuel)
}

fn copy(
    nfa: &mut Nfa,
    dfa: &Dfa,
    from: NfaState,
    to: NfaState,
    fuel: &mut Fuel,
) -> Result<(), CompileError> {
    let states: Vec<_> = (0..dfa.state_count()).map(|_| nfa.add_state()).collect();
    let classes = 0..dfa.class_count() as u32;
    fuel.spend(classes.len() * classes.len())?;
    let classes: Vec<Vec<_>> = classes.map(|class| dfa.class_ranges(class).collect()).collect();
    nfa.add_epsilon(from, states[dfa.start() as usize]);
    for (id, &state) in (0..).zip(&states) {
        for edge in dfa.edges(id) {
            let ranges = &classes[edge.class as usize];
            fuel.spend(4 + ranges.len() / 4)?;
            nfa.add_chars(state, ranges, states[edge.target as usize]);
        }
        if dfa.is_accepting(id) {
            nfa.add_epsilon(state, to);
        }
    }
    Ok(())
}

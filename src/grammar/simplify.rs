//! Prunes what matches nothing, and leaves rules only where a grammar truly nests.

use rustc_hash::FxHashMap;

use super::rules::{Expr, ExprId, Rules};
use crate::automaton::text::UNBOUNDED;
use crate::error::CompileError;
use crate::limits::Fuel;
use crate::rows::Rows;

/// How deep a rule's use of itself is looked for. One that lies deeper stays recursive.
const DEEPEST_LOOP: usize = 48;

/// Copies what `root` reaches. In the copy, every part matches some text that is not empty, or is
/// [`ExprId::EMPTY`].
pub(super) fn simplify(
    rules: &Rules,
    root: ExprId,
    fuel: &mut Fuel,
) -> Result<(Rules, ExprId), CompileError> {
    let mut first = Rules::default();
    let root = copy_into(rules, root, &mut first, fuel)?;
    if !first.exprs().iter().any(|expr| matches!(expr, Expr::Rule(_))) {
        return Ok((first, root));
    }
    // This pass also writes out the rules that the first has turned into loops.
    let has_text = least_solution(&first, |expr| match expr {
        Expr::Sequence(_) | Expr::Choice(_) | Expr::Repeat { .. } | Expr::Rule(_) => 1,
        _ => 0,
    });
    let mut second = Rules::default();
    let root = rebuild(&first, root, &has_text, ExprId::EMPTY, &mut second, fuel)?;
    Ok((second, root))
}

/// Adds to `out` what `root` reaches, without the parts that match nothing.
pub(super) fn copy_into(
    rules: &Rules,
    root: ExprId,
    out: &mut Rules,
    fuel: &mut Fuel,
) -> Result<ExprId, CompileError> {
    rebuild(rules, root, &can_match(rules, |_| true), ExprId::NOTHING, out, fuel)
}

/// Whether each expression matches some text, if only the terminals that are `usable` do.
pub(super) fn can_match(rules: &Rules, usable: impl Fn(&Expr) -> bool) -> Vec<bool> {
    least_solution(rules, |expr| match expr {
        Expr::Sequence(parts) => parts.len(),
        Expr::Repeat { min: 0, .. } => 0,
        Expr::Choice(_) | Expr::Rule(_) | Expr::Repeat { .. } => 1,
        terminal => usize::from(!usable(terminal)),
    })
}

/// Whether each expression matches the empty text.
pub(super) fn nullable(rules: &Rules) -> Vec<bool> {
    least_solution(rules, |expr| match expr {
        Expr::Sequence(parts) => parts.len(),
        Expr::Repeat { min: 0, .. } => 0,
        Expr::Automaton(automaton) => usize::from(!automaton.is_nullable()),
        _ => 1,
    })
}

/// The fewest expressions that can hold, if one holds once `needed` of its parts do.
fn least_solution(rules: &Rules, needed: impl Fn(&Expr) -> usize) -> Vec<bool> {
    let mut missing: Vec<_> = rules.exprs().iter().map(needed).collect();
    let wholes = Rows::group(missing.len(), || {
        let all = rules.exprs().iter().enumerate();
        all.flat_map(|(whole, expr)| expr.parts().iter().map(move |part| (part.0, whole)))
    });
    let mut found: Vec<_> = (0..missing.len()).filter(|&index| missing[index] == 0).collect();
    while let Some(part) = found.pop() {
        for &whole in wholes.row(part as u32) {
            if missing[whole] == 1 {
                found.push(whole);
            }
            missing[whole] = missing[whole].saturating_sub(1);
        }
    }
    missing.into_iter().map(|missing| missing == 0).collect()
}

#[derive(Clone, Copy)]
enum Copied {
    NotYet,
    /// It is being copied. It has a rule if one of its own parts has used it.
    Open(Option<ExprId>),
    As(ExprId),
}

/// Copies depth first, with `instead` for all that is not `kept`. A rule's body takes its place.
fn rebuild(
    old: &Rules,
    root: ExprId,
    kept: &[bool],
    instead: ExprId,
    new: &mut Rules,
    fuel: &mut Fuel,
) -> Result<ExprId, CompileError> {
    let mut copies: Vec<_> =
        kept.iter().map(|&kept| if kept { Copied::NotYet } else { Copied::As(instead) }).collect();
    copies[ExprId::NOTHING.index()] = Copied::As(ExprId::NOTHING);
    let mut pending = vec![(root, false)];
    let mut values = Vec::new();
    while let Some((id, has_parts)) = pending.pop() {
        fuel.spend(4)?;
        let (expr, copy) = (&old[id], &mut copies[id.index()]);
        match copy {
            Copied::As(value) => values.push(*value),
            Copied::NotYet => {
                *copy = Copied::Open(None);
                pending.push((id, true));
                pending.extend(expr.parts().iter().rev().map(|&part| (part, false)));
            }
            Copied::Open(rule) if !has_parts => {
                values.push(*rule.get_or_insert_with(|| new.declare()))
            }
            Copied::Open(rule) => {
                fuel.spend(20)?;
                let parts = values.drain(values.len() - expr.parts().len()..);
                let mut value = assemble(new, expr, parts);
                if let Some(rule) = *rule {
                    let looped = as_loop(new, rule, value, fuel)?;
                    new.define(rule, looped.unwrap_or(value));
                    value = looped.unwrap_or(rule);
                }
                *copy = Copied::As(value);
                values.push(value);
            }
        }
    }
    Ok(values[0])
}

fn assemble(rules: &mut Rules, like: &Expr, parts: impl Iterator<Item = ExprId>) -> ExprId {
    match *like {
        Expr::Sequence(_) => rules.sequence(parts),
        Expr::Choice(_) | Expr::Rule(_) => rules.choice(parts),
        Expr::Repeat { min, max, .. } => {
            let body = rules.choice(parts);
            rules.repeat(body, min, max)
        }
        _ => rules.intern(like.clone()),
    }
}

/// Arden's rule: `A = x A | y` is `x* y`, and `A = A x | y` is `y x*`.
fn as_loop(
    rules: &mut Rules,
    rule: ExprId,
    body: ExprId,
    fuel: &mut Fuel,
) -> Result<Option<ExprId>, CompileError> {
    let shape = rules.shape(body);
    if shape.text_before_rule && shape.text_after_rule {
        return Ok(None);
    }
    let is_last = !shape.text_after_rule;
    let mut splitter = Splitter { rules, rule, is_last, known: FxHashMap::default(), work: 0 };
    let split = splitter.split(body, 0);
    fuel.spend(10 * splitter.work)?;
    Ok(split.map(|(again, rest)| {
        let again = rules.repeat(again, 0, UNBOUNDED);
        rules.sequence(if is_last { [again, rest] } else { [rest, again] })
    }))
}

/// Takes `rule` out of expressions in which rules come only last, or only first.
struct Splitter<'a> {
    rules: &'a mut Rules,
    rule: ExprId,
    is_last: bool,
    known: FxHashMap<ExprId, (ExprId, ExprId)>,
    work: usize,
}

impl Splitter<'_> {
    /// What stands beside the rule where it is used, and the options that do not use it.
    fn split(&mut self, id: ExprId, depth: usize) -> Option<(ExprId, ExprId)> {
        if id == self.rule {
            return Some((ExprId::EMPTY, ExprId::NOTHING));
        }
        if !self.rules.shape(id).has_rule {
            return Some((ExprId::NOTHING, id));
        }
        if let Some(&known) = self.known.get(&id) {
            return Some(known);
        }
        if depth == DEEPEST_LOOP {
            return None;
        }
        self.work += self.rules[id].parts().len();
        let split = match self.rules[id].clone() {
            Expr::Sequence(mut parts) => {
                let end = if self.is_last { parts.len() - 1 } else { 0 };
                let (again, rest) = self.split(parts[end], depth + 1)?;
                let mut with = |part| {
                    parts[end] = part;
                    self.rules.sequence(parts.iter().copied())
                };
                (with(again), with(rest))
            }
            Expr::Choice(options) => {
                let splits = options.iter().map(|&option| self.split(option, depth + 1));
                let (again, rest): (Vec<_>, Vec<_>) = splits.collect::<Option<_>>()?;
                (self.rules.choice(again), self.rules.choice(rest))
            }
            // A longer repeat would have put text on both sides of its rules.
            Expr::Repeat { body, .. } => {
                let (again, rest) = self.split(body, depth + 1)?;
                (again, self.rules.repeat(rest, 0, 1))
            }
            _ => (ExprId::NOTHING, id),
        };
        self.known.insert(id, split);
        Some(split)
    }
}

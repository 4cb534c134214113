//! Moves counted repeats out of the automaton and into bounds on the whole text's length.
//!
//! `^x-[a-z]{3,50}$` is `^x-[a-z]*$` with 5 to 52 characters. That takes 3 states in place of 53,
//! and all positions in the repeat share their masks.

use std::sync::Arc;

use super::expr::{Expr, ExprId, Span, Tree};
use super::language::Language;
use super::text::UNBOUNDED;
use crate::error::CompileError;
use crate::limits::Fuel;

/// A count up to this one stays in the automaton.
const SMALL_COUNT: u32 = 8;
/// A count past this one is lifted whatever follows it.
const HUGE_COUNT: u32 = 1000;
/// Deeper counts stay where they are, so that the stack stays small.
const DEEPEST_LIFT: u32 = 64;

/// One flag for the lower bound and one for the upper.
#[derive(Clone, Copy, Default)]
struct Bounds {
    min: bool,
    max: bool,
}

impl Tree {
    pub fn into_language(
        mut self,
        root: ExprId,
        span: Span,
        fuel: &mut Fuel,
    ) -> Result<Language, CompileError> {
        let facts = self.facts(root);
        let mut window = (0, UNBOUNDED);
        if span == Span::Whole || facts.from_start {
            self.lift_leading_looks(root, &mut window);
            if span == Span::Whole || facts.to_end {
                self.lift_whole(root, &mut window);
            }
        }
        if window.1 != UNBOUNDED {
            self.drop_counts_past(window.1);
        }
        let dfa = Arc::new(self.into_dfa(root, span, fuel)?);
        Ok(Language { dfa, min: window.0, max: window.1 })
    }

    /// Drops the upper bounds that no text of up to `longest` characters can break.
    fn drop_counts_past(&mut self, longest: u32) {
        for id in 0..self.exprs.len() {
            if let Expr::Repeat { body, min, max } = self.exprs[id].0
                && max > SMALL_COUNT
                && max.saturating_add(1).saturating_mul(self.facts(body).min) > longest
            {
                self.exprs[id].0 = Expr::Repeat { body, min, max: UNBOUNDED };
            }
        }
    }

    /// Lifts from look-aheads such as `(?=.{1,255}$)` at the start of the text.
    fn lift_leading_looks(&mut self, id: ExprId, window: &mut (u32, u32)) {
        match self.expr(id) {
            Expr::Look { body, behind: false, negated: false, .. } if self.facts(body).to_end => {
                self.lift_whole(body, window);
            }
            Expr::Concat(parts) => {
                for index in 0..self.children(parts).len() {
                    let part = self.children(parts)[index];
                    self.lift_leading_looks(part, window);
                    if self.facts(part).max > 0 {
                        break;
                    }
                }
            }
            _ => {}
        }
    }

    /// Lifts from an expression that must match the whole text.
    fn lift_whole(&mut self, id: ExprId, window: &mut (u32, u32)) {
        let (lifted, facts) =
            (self.lift(id, Bounds { min: true, max: true }, 0, 0), self.facts(id));
        if lifted.min {
            window.0 = window.0.max(facts.min);
        }
        if lifted.max {
            window.1 = window.1.min(facts.max);
        }
    }

    /// Loosens `id` so that it gains only matches that break the `allowed` bounds of its own length,
    /// and says which bounds the caller now has to enforce. `after` characters follow it.
    fn lift(&mut self, id: ExprId, allowed: Bounds, after: u32, depth: u32) -> Bounds {
        let facts = self.facts(id);
        match self.expr(id) {
            _ if depth > DEEPEST_LIFT => Bounds::default(),
            Expr::Concat(parts) => {
                let parts = self.children(parts);
                let varies = |part: ExprId| self.facts(part).min != self.facts(part).max;
                let rank = |&(_, &part): &(usize, &ExprId)| (varies(part), self.facts(part).max);
                match parts.iter().enumerate().max_by_key(rank) {
                    Some((index, &part)) if parts.iter().filter(|&&p| varies(p)).count() <= 1 => {
                        let later = parts[index + 1..].iter().map(|&part| self.facts(part).max);
                        let after = later.fold(after, u32::saturating_add);
                        self.lift(part, allowed, after, depth + 1)
                    }
                    _ => Bounds::default(),
                }
            }
            Expr::Either(branches) => {
                let mut lifted = Bounds::default();
                for index in 0..self.children(branches).len() {
                    let branch = self.children(branches)[index];
                    let min = allowed.min && self.facts(branch).min == facts.min;
                    let max = allowed.max && self.facts(branch).max == facts.max;
                    let one = self.lift(branch, Bounds { min, max }, after, depth + 1);
                    lifted = Bounds { min: lifted.min || one.min, max: lifted.max || one.max };
                }
                lifted
            }
            Expr::Repeat { body, min, max: 1 } => self.lift(
                body,
                Bounds { min: allowed.min && min == 1, ..allowed },
                after,
                depth + 1,
            ),
            // Without its lower bound the repeat would no longer anchor the match.
            Expr::Repeat { .. } if facts.from_start || facts.to_end => Bounds::default(),
            Expr::Repeat { body, min, max } if self.facts(body).min == self.facts(body).max => {
                // A loop has to guess where a tail begins, which can take a state for each guess.
                let is_safe =
                    after <= SMALL_COUNT || max - min > 2 * SMALL_COUNT || min > HUGE_COUNT;
                let lift_max = is_safe && allowed.max && max > SMALL_COUNT && max != UNBOUNDED;
                let lift_min =
                    is_safe && allowed.min && min > if lift_max { 0 } else { SMALL_COUNT };
                let (min, max) =
                    (if lift_min { 0 } else { min }, if lift_max { UNBOUNDED } else { max });
                self.exprs[id as usize].0 = Expr::Repeat { body, min, max };
                Bounds { min: lift_min, max: lift_max }
            }
            _ => Bounds::default(),
        }
    }
}

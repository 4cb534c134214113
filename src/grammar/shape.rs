//! What can be told of an expression from its parts alone, without looking into rules.

use super::rules::{Expr, ExprId};
use crate::automaton::ranges::CharRange;
use crate::automaton::text::UNBOUNDED;

/// A repeat with this much room takes most tokens whole.
const LONG_REPEAT: u32 = 8;

#[derive(Clone, Copy, Default)]
pub(super) struct Shape {
    /// It matches the empty text. A rule is taken not to.
    pub nullable: bool,
    /// It is made of literals and classes only.
    pub regular: bool,
    /// Its characters and classes, with counted repeats written out. Saturates.
    pub size: u32,
    /// The length in characters, if all its texts have the same.
    pub length: Option<u32>,
    /// It may start with a class that many tokens start with.
    pub starts_wide: bool,
    /// It may end with such a class, outside any long repeat: many tokens then run past its end.
    pub ends_wide: bool,
    /// It holds such a class.
    pub has_wide: bool,
    pub has_rule: bool,
    /// Something may come before a rule that it uses.
    pub text_before_rule: bool,
    /// Something may come after a rule that it uses.
    pub text_after_rule: bool,
}

impl Shape {
    /// `shapes` has those of the expression's parts.
    pub fn of(expr: &Expr, shapes: &[Self]) -> Self {
        let of = |id: &ExprId| shapes[id.index()];
        let text =
            |length| Self { regular: true, size: length, length: Some(length), ..Self::default() };
        match expr {
            Expr::Literal { text: literal, .. } => text(literal.chars().count() as u32),
            Expr::Class(ranges) => {
                let wide = is_wide(ranges);
                Self { starts_wide: wide, ends_wide: wide, has_wide: wide, ..text(1) }
            }
            Expr::Automaton(automaton) => {
                Self { nullable: automaton.is_nullable(), ..Self::default() }
            }
            Expr::Tokens(_) | Expr::Machine(_) => Self::default(),
            Expr::Rule(_) => Self { has_rule: true, ..Self::default() },
            Expr::Sequence(parts) => parts
                .iter()
                .map(of)
                .reduce(Self::then)
                .unwrap_or(Self { nullable: true, ..text(0) }),
            Expr::Choice(options) => options.iter().map(of).reduce(Self::or).unwrap_or(text(0)),
            &Expr::Repeat { ref body, min, max } => {
                let body = of(body);
                let again = if max > 1 { body.then(body) } else { body };
                Self {
                    nullable: min == 0 || body.nullable,
                    size: body.size.saturating_mul(if max == UNBOUNDED { min.max(1) } else { max }),
                    length: body.length.filter(|_| min == max).and_then(|one| one.checked_mul(min)),
                    ends_wide: body.ends_wide && max - min < LONG_REPEAT,
                    ..again
                }
            }
        }
    }

    pub fn then(self, next: Self) -> Self {
        let both = self.or(next);
        Self {
            nullable: self.nullable && next.nullable,
            length: self.length.zip(next.length).and_then(|(a, b)| a.checked_add(b)),
            starts_wide: self.starts_wide || self.nullable && next.starts_wide,
            ends_wide: next.ends_wide || next.nullable && self.ends_wide,
            text_before_rule: both.text_before_rule || next.has_rule,
            text_after_rule: both.text_after_rule || self.has_rule,
            ..both
        }
    }

    fn or(self, other: Self) -> Self {
        Self {
            nullable: self.nullable || other.nullable,
            regular: self.regular && other.regular,
            size: self.size.saturating_add(other.size),
            length: self.length.filter(|_| self.length == other.length),
            starts_wide: self.starts_wide || other.starts_wide,
            ends_wide: self.ends_wide || other.ends_wide,
            has_wide: self.has_wide || other.has_wide,
            has_rule: self.has_rule || other.has_rule,
            text_before_rule: self.text_before_rule || other.text_before_rule,
            text_after_rule: self.text_after_rule || other.text_after_rule,
        }
    }
}

/// Whether runs of the class are likely to spell many tokens: about the digits, or an alphabet.
fn is_wide(ranges: &[CharRange]) -> bool {
    let count = |least: u32, most: u32| -> u32 {
        let within = |&(low, high): &CharRange| {
            (u32::from(high).min(most) + 1).saturating_sub(u32::from(low).max(least))
        };
        ranges.iter().map(within).sum()
    };
    count(0, 0x7f) >= 9 || count(0x80, char::MAX.into()) >= 24
}

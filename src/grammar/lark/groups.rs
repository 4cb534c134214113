//! Choices, sequences and repeats. Open brackets wait on a list, so that the stack stays small.

use super::Reader;
use super::operators::Operator;
use crate::error::CompileError;
use crate::grammar::rules::{Expr, ExprId};

/// A choice that is being read.
#[derive(Default)]
struct Group {
    options: Vec<ExprId>,
    /// What stands before the last `&` of the current option, and the place of that.
    left_of_and: Option<(ExprId, usize)>,
    /// The current sequence.
    parts: Vec<ExprId>,
    /// It is in square brackets.
    is_optional: bool,
    /// The place of a `~` before it.
    negated_at: Option<usize>,
}

impl Reader<'_, '_> {
    pub(super) fn choice(&mut self) -> Result<ExprId, CompileError> {
        let (mut group, mut outer) = (Group::default(), Vec::new());
        loop {
            self.skip_blanks();
            let (mut part, negated_at) = if !self.is_at_end_of_sequence() {
                let at = self.source.at;
                let negated_at = self.source.eat("~").then_some(at);
                let is_optional = self.eat("[");
                if is_optional || self.source.eat("(") {
                    self.depth += 1;
                    let checked = self.fuel.limits.check_depth(self.depth);
                    checked.map_err(|error| self.source.locate(self.source.at - 1, error))?;
                    outer.push(group);
                    group = Group { is_optional, negated_at, ..Group::default() };
                    continue;
                }
                (self.leaf()?, negated_at)
            } else if self.end_sequence(&mut group)? {
                continue;
            } else {
                let Group { options, is_optional, negated_at, .. } = group;
                let body = self.join(options);
                let Some(parent) = outer.pop() else { return Ok(body) };
                self.source.expect(if is_optional { "]" } else { ")" })?;
                (group, self.depth) = (parent, self.depth - 1);
                (self.rules.repeat(body, u32::from(!is_optional), 1), negated_at)
            };
            if let Some(at) = negated_at {
                self.only_in_terminal(at, "`~`")?;
                part = self.operators.add(self.rules, Operator::Not(part), at);
            }
            while let Some((min, max)) = self.repeat()? {
                part = self.rules.repeat(part, min, max);
            }
            group.parts.push(part);
        }
    }

    fn is_at_end_of_sequence(&self) -> bool {
        matches!(self.source.peek(), None | Some('\r' | '\n' | '|' | '&' | ')' | ']' | ','))
            || self.source.rest().starts_with("->")
    }

    /// Gives whether another sequence follows in the group.
    fn end_sequence(&mut self, group: &mut Group) -> Result<bool, CompileError> {
        self.fuel.spend(20)?;
        let mut option = self.rules.sequence(group.parts.drain(..));
        if let Some((left, at)) = group.left_of_and.take() {
            option = self.operators.add(self.rules, Operator::And(left, option), at);
        }
        let at = self.source.at;
        if self.source.eat("&") {
            self.only_in_terminal(at, "`&`")?;
            group.left_of_and = Some((option, at));
            return Ok(true);
        }
        if self.source.eat("->") {
            self.name()?;
        }
        group.options.push(option);
        Ok(self.eat("|"))
    }

    /// A choice in which the options that are single terminals share one gap, and so can be one
    /// terminal themselves.
    fn join(&mut self, mut options: Vec<ExprId>) -> ExprId {
        let mut terminals = Vec::new();
        options.retain(|&option| match self.rules[option] {
            Expr::Sequence(ref parts) if parts.len() == 2 && parts[1] == self.gap => {
                terminals.push(parts[0]);
                false
            }
            _ => true,
        });
        let terminals = self.rules.choice(terminals);
        options.push(self.rules.sequence([terminals, self.gap]));
        self.rules.choice(options)
    }

    fn repeat(&mut self) -> Result<Option<(u32, u32)>, CompileError> {
        self.fuel.spend(20)?;
        self.skip_blanks();
        let mut ahead = self.source;
        if ahead.eat("~")
            && let Some(min) = ahead.number()?
        {
            let max = if ahead.eat("..") { ahead.number()? } else { Some(min) };
            let bounds =
                ahead.bounds(self.source.at, min, max.ok_or_else(|| ahead.expected("a count"))?);
            self.source = ahead;
            return bounds.map(Some);
        }
        self.source.repeat()
    }
}

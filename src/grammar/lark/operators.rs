//! `&`, `~` and laziness, which work on automata and so wait until every terminal is defined.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::automaton::dfa::Dfa;
use crate::automaton::text::UNBOUNDED;
use crate::error::{CompileError, ErrorKind};
use crate::grammar::Host;
use crate::grammar::lift::determinize;
use crate::grammar::rules::{ExprId, Rules};
use crate::grammar::source::Source;
use crate::limits::Fuel;

#[derive(Clone, Copy)]
pub(super) enum Operator {
    And(ExprId, ExprId),
    Not(ExprId),
    /// The texts that have no shorter one at their start.
    Shortest(ExprId),
}

/// Each operator, by the rule that stands for it, with its place in the source.
#[derive(Default)]
pub(super) struct Operators(FxHashMap<ExprId, (Operator, usize)>);

impl Operators {
    pub fn add(&mut self, rules: &mut Rules, operator: Operator, at: usize) -> ExprId {
        let rule = rules.declare();
        // Until it is applied, the rule leads to the operands, so that a search finds them.
        let operands = match operator {
            Operator::And(a, b) => rules.choice([a, b]),
            Operator::Not(a) | Operator::Shortest(a) => a,
        };
        rules.define(rule, operands);
        self.0.insert(rule, (operator, at));
        rule
    }

    /// Defines each operator's rule, after those that its operands use.
    pub fn apply(
        self,
        rules: &mut Rules,
        source: &Source,
        host: &dyn Host,
        fuel: &mut Fuel,
    ) -> Result<(), CompileError> {
        let mut pending: Vec<_> =
            self.0.iter().map(|(&rule, &(_, at))| (rule, at, false)).collect();
        pending.sort_unstable();
        let (mut open, mut done) = (FxHashSet::default(), FxHashSet::default());
        while let Some((id, at, has_parts)) = pending.pop() {
            if has_parts {
                done.insert(id);
                if let Some(&(operator, at)) = self.0.get(&id) {
                    let dfa =
                        operator.apply(rules, fuel).map_err(|error| source.locate(at, error))?;
                    let body = rules.automaton(host.language(dfa));
                    rules.define(id, body);
                }
            } else if open.insert(id) {
                pending.push((id, at, true));
                pending.extend(rules[id].parts().iter().map(|&part| (part, at, false)));
            } else if !done.contains(&id) {
                return Err(source.error(
                    at,
                    ErrorKind::Invalid,
                    "a terminal here is defined by itself",
                ));
            }
        }
        Ok(())
    }
}

impl Operator {
    fn apply(self, rules: &mut Rules, fuel: &mut Fuel) -> Result<Dfa, CompileError> {
        match self {
            Self::And(a, b) => {
                determinize(rules, a, fuel)?.intersect(&determinize(rules, b, fuel)?, fuel)
            }
            Self::Not(a) => determinize(rules, a, fuel)?.complement(fuel),
            Self::Shortest(a) => {
                let any = rules.any_character();
                let more = rules.repeat(any, 1, UNBOUNDED);
                let longer = rules.sequence([a, more]);
                determinize(rules, a, fuel)?.intersect(&Self::Not(longer).apply(rules, fuel)?, fuel)
            }
        }
    }
}

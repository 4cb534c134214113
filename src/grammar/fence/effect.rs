//! What the texts of each expression may do to the search for a fence.

use hashbrown::HashSet;

use crate::automaton::dfa::Dfa;
use crate::automaton::ranges::CharRange;
use crate::bits::ones;
use crate::error::{CompileError, ErrorKind};
use crate::grammar::rules::{Automaton, Expr, ExprId, Rules};
use crate::limits::Fuel;

/// Bit `n` says that `n` characters of the fence have just been read. Once all are, they stay so.
pub(super) type States = u32;

/// It may claim more than the texts can do.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Effect {
    /// Where they lead from each state.
    pub ends: [States; 32],
    /// The states whose next character they start with.
    pub goes_on: States,
    pub is_nullable: bool,
}

impl Effect {
    fn of_empty_text() -> Self {
        Self { ends: std::array::from_fn(|state| 1 << state), goes_on: 0, is_nullable: true }
    }

    fn or(self, other: Self) -> Self {
        Self {
            ends: std::array::from_fn(|state| self.ends[state] | other.ends[state]),
            goes_on: self.goes_on | other.goes_on,
            is_nullable: self.is_nullable || other.is_nullable,
        }
    }

    fn then(self, next: Self) -> Self {
        let after =
            |states: States| ones(states.into()).fold(0, |all, at| all | next.ends[at as usize]);
        Self {
            ends: self.ends.map(after),
            goes_on: self.goes_on | if self.is_nullable { next.goes_on } else { 0 },
            is_nullable: self.is_nullable && next.is_nullable,
        }
    }

    /// Of one text or more in a row.
    fn repeated(mut self) -> Self {
        while let more = self.or(self.then(self))
            && more != self
        {
            self = more;
        }
        self
    }
}

pub(super) struct Effects {
    fence: Vec<char>,
    by_expr: Vec<Effect>,
}

impl Effects {
    pub fn new(rules: &Rules, fence: &str, fuel: &mut Fuel) -> Result<Self, CompileError> {
        let by_expr = vec![Effect::default(); rules.exprs().len()];
        let mut this = Self { fence: fence.chars().collect(), by_expr };
        // A least fixed point, since a rule comes before its body.
        for round in 0.. {
            let mut has_changed = false;
            for (index, expr) in rules.exprs().iter().enumerate() {
                if round == 0 || !expr.parts().is_empty() {
                    let effect = this.find(expr, fuel)?;
                    has_changed |= std::mem::replace(&mut this.by_expr[index], effect) != effect;
                }
            }
            if !has_changed {
                break;
            }
        }
        Ok(this)
    }

    pub fn fence(&self) -> &[char] {
        &self.fence
    }

    /// All states short of the whole fence.
    pub fn unfenced(&self) -> States {
        (1 << self.fence.len()) - 1
    }

    /// `id` may be new, if it is made of expressions that were there at the start.
    pub fn of(
        &mut self,
        rules: &Rules,
        id: ExprId,
        fuel: &mut Fuel,
    ) -> Result<Effect, CompileError> {
        while self.by_expr.len() <= id.index() {
            let effect = match &rules.exprs()[self.by_expr.len()] {
                // These two are of the product, which is never asked about.
                Expr::Rule(_) | Expr::Automaton(_) => Effect::default(),
                expr => self.find(expr, fuel)?,
            };
            self.by_expr.push(effect);
        }
        Ok(self.by_expr[id.index()])
    }

    fn find(&self, expr: &Expr, fuel: &mut Fuel) -> Result<Effect, CompileError> {
        fuel.spend(40 * (1 + expr.parts().len()))?;
        let parts = expr.parts().iter().map(|part| self.by_expr[part.index()]);
        Ok(match expr {
            Expr::Literal { text, caseless } => {
                fuel.spend(20 * text.len())?;
                let each = text.chars().map(|c| {
                    let other = if *caseless { c.to_ascii_uppercase() } else { c };
                    self.of_char(&[(c, c), (other, other)])
                });
                each.fold(Effect::of_empty_text(), Effect::then)
            }
            Expr::Class(ranges) => {
                fuel.spend(4 * ranges.len())?;
                self.of_char(ranges)
            }
            Expr::Automaton(Automaton(language)) => self.of_automaton(&language.dfa, fuel)?,
            Expr::Sequence(_) => parts.fold(Effect::of_empty_text(), Effect::then),
            Expr::Choice(_) | Expr::Rule(_) => parts.fold(Effect::default(), Effect::or),
            &Expr::Repeat { body, min, max } => {
                let once = self.by_expr[body.index()];
                let some = if max > 1 { once.repeated() } else { once };
                if min == 0 { some.or(Effect::of_empty_text()) } else { some }
            }
            Expr::Tokens(_) | Expr::Machine(_) => {
                let message = "tokens and `%json` cannot stand in a text that a tag closes";
                return Err(CompileError::new(ErrorKind::Unsupported, message));
            }
        })
    }

    fn of_char(&self, ranges: &[CharRange]) -> Effect {
        let (first, whole, mut effect) = (self.fence[0], self.fence.len(), Effect::default());
        let has = |c| ranges.iter().any(|&(low, high)| low <= c && c <= high);
        for (read, &next) in self.fence.iter().enumerate() {
            let has_other =
                ranges.iter().any(|&(low, high)| low != high || low != first && low != next);
            effect.ends[read] = States::from(has_other)
                | States::from(has(first)) << 1
                | States::from(has(next)) << (read + 1);
            effect.goes_on |= States::from(has(next)) << read;
        }
        effect.ends[whole] = 1 << whole;
        effect
    }

    fn of_automaton(&self, dfa: &Dfa, fuel: &mut Fuel) -> Result<Effect, CompileError> {
        fuel.spend(dfa.class_count().saturating_pow(2))?;
        let classes = 0..dfa.class_count() as u32;
        let classes = Vec::from_iter(
            classes.map(|class| self.of_char(&Vec::from_iter(dfa.class_ranges(class)))),
        );
        let firsts = dfa.edges(dfa.start()).iter().map(|edge| classes[edge.class as usize].goes_on);
        let (goes_on, is_nullable) =
            (firsts.fold(0, |all, one| all | one), dfa.is_accepting(dfa.start()));
        let mut effect = Effect { goes_on, is_nullable, ..Effect::default() };
        effect.ends[self.fence.len()] = 1 << self.fence.len();
        for from in 0..self.fence.len() {
            let (mut pending, mut seen) = (vec![(dfa.start(), from as u32)], HashSet::new());
            while let Some((state, read)) = pending.pop() {
                fuel.spend(2 + 2 * dfa.edges(state).len())?;
                effect.ends[from] |= States::from(dfa.is_accepting(state)) << read;
                for edge in dfa.edges(state) {
                    let reads = ones(classes[edge.class as usize].ends[read as usize].into());
                    pending.extend(
                        reads.map(|read| (edge.target, read)).filter(|&pair| seen.insert(pair)),
                    );
                }
            }
        }
        Ok(effect)
    }
}

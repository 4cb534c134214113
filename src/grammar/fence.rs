//! Narrows a grammar to the texts that do not hold a *fence*, such as the tag that will close them.
//!
//! This is the product of the grammar and the automaton that looks for the fence, whose state is how
//! many of its characters have just been read. Parts that cannot meet the fence stay as they are.

mod effect;

use std::sync::Arc;

use rustc_hash::FxHashMap;

use self::effect::{Effects, States};
use super::Host;
use super::lift::{Lifter, determinize};
use super::rules::{Automaton, Expr, ExprId, Rules};
use super::simplify::{copy_into, simplify};
use crate::automaton::language::Language;
use crate::automaton::nfa::Nfa;
use crate::automaton::ranges::{gaps, normalize};
use crate::automaton::text::UNBOUNDED;
use crate::bits::ones;
use crate::error::CompileError;
use crate::limits::Fuel;

/// The texts of an expression that lead from one state to one of some others.
type Passage = (ExprId, u32, States);

/// Adds to `out` the texts of `root` that do not hold `fence`. That has fewer than 32 characters,
/// and its first does not come again.
pub(crate) fn without(
    (rules, root): (&Rules, ExprId),
    fence: &str,
    out: &mut Rules,
    host: &dyn Host,
    fuel: &mut Fuel,
) -> Result<ExprId, CompileError> {
    let (rules, root) = simplify(rules, root, fuel)?;
    let (effects, lifter) = (Effects::new(&rules, fence, fuel)?, Lifter::new(host, fuel));
    let all = effects.unfenced();
    let (known, pending) = Default::default();
    let mut product = Product { rules, effects, lifter, known, pending, host, fuel };
    let root = product.passage((root, 0, all))?;
    while let Some((passage, rule)) = product.pending.pop() {
        let body = product.build(passage)?;
        product.rules.define(rule, body);
    }
    copy_into(&product.rules, root, out, product.fuel)
}

struct Product<'a> {
    rules: Rules,
    effects: Effects,
    lifter: Lifter<'a>,
    /// The rule for each passage. Those in `pending` have no body yet.
    known: FxHashMap<Passage, ExprId>,
    pending: Vec<(Passage, ExprId)>,
    host: &'a dyn Host,
    fuel: &'a mut Fuel,
}

impl Product<'_> {
    fn passage(&mut self, (id, from, to): Passage) -> Result<ExprId, CompileError> {
        self.fuel.spend(50)?;
        let ends = self.effects.of(&self.rules, id, self.fuel)?.ends[from as usize];
        Ok(match ends & to {
            0 => ExprId::NOTHING,
            to if to == ends => id,
            to => *self.known.entry((id, from, to)).or_insert_with_key(|&passage| {
                let rule = self.rules.declare();
                self.pending.push((passage, rule));
                rule
            }),
        })
    }

    fn build(&mut self, (id, from, to): Passage) -> Result<ExprId, CompileError> {
        if let Some(language) = self.language(id, to)? {
            return self.narrow(language, from, to);
        }
        let rules = &mut self.rules;
        let options = match rules[id].clone() {
            Expr::Sequence(parts) => {
                let halves = <[_; 2]>::from(parts.split_at(parts.len() / 2));
                let halves = halves.map(|half| rules.sequence(half.iter().copied()));
                self.fuel.spend(parts.len())?;
                return self.in_a_row(halves, from, to);
            }
            Expr::Repeat { body, min: 0, max: 1 } => vec![ExprId::EMPTY, body],
            Expr::Repeat { body, min: 0, max: UNBOUNDED } => {
                let more = self.in_a_row([body, id], from, to)?;
                let none = self.passage((ExprId::EMPTY, from, to))?;
                return Ok(self.rules.choice([none, more]));
            }
            Expr::Repeat { body, min, max } => {
                let halves = match max {
                    UNBOUNDED => [(min, min), (0, max)],
                    _ => [(min / 2, max / 2), (min - min / 2, max - max / 2)],
                };
                let halves = halves.map(|(min, max)| rules.repeat(body, min, max));
                return self.in_a_row(halves, from, to);
            }
            other => other.parts().to_vec(),
        };
        let options = options.into_iter().map(|option| self.passage((option, from, to)));
        let options = options.collect::<Result<Vec<_>, _>>()?;
        Ok(self.rules.choice(options))
    }

    fn in_a_row(
        &mut self,
        [first, second]: [ExprId; 2],
        from: u32,
        to: States,
    ) -> Result<ExprId, CompileError> {
        let middles = self.effects.of(&self.rules, first, self.fuel)?.ends[from as usize];
        let middles = middles & self.effects.unfenced();
        // Where `second` cannot go on with the fence, it does not matter how much of that was read.
        let effect = self.effects.of(&self.rules, second, self.fuel)?;
        let unlike_start = if to & 1 == 0 { to } else { !to };
        let apart =
            middles & !1 & (effect.goes_on | if effect.is_nullable { unlike_start } else { 0 });
        let mut options = Vec::new();
        for (state, states) in
            ones(apart.into()).map(|state| (state, 1 << state)).chain([(0, middles & !apart)])
        {
            let parts = [self.passage((first, from, states))?, self.passage((second, state, to))?];
            options.push(self.rules.sequence(parts));
        }
        Ok(self.rules.choice(options))
    }

    /// The automaton of an expression that is not better taken apart. Several passages of it may be
    /// read side by side, and masks are quick only if those share their terminals.
    fn language(&mut self, id: ExprId, to: States) -> Result<Option<Language>, CompileError> {
        match &self.rules[id] {
            Expr::Automaton(Automaton(language)) => Ok(Some(language.clone())),
            Expr::Class(_) | Expr::Literal { .. } => {
                Ok(Some(self.host.language(determinize(&self.rules, id, self.fuel)?)))
            }
            &Expr::Repeat { body, max: 2.., .. }
                if self.rules.shape(id).regular
                    && (to & 1 == 1 || self.rules.shape(body).length.is_some()) =>
            {
                self.lifter.run(&mut self.rules, &[id], self.fuel)
            }
            _ => Ok(None),
        }
    }

    fn narrow(
        &mut self,
        language: Language,
        from: u32,
        to: States,
    ) -> Result<ExprId, CompileError> {
        let (fence, mut nfa) = (self.effects.fence(), Nfa::new());
        let states: Vec<_> = (0..=fence.len()).map(|_| nfa.add_state()).collect();
        for (read, &next) in fence.iter().enumerate() {
            let mut known = vec![(fence[0], fence[0]), (next, next)];
            nfa.add_chars(states[read], &known[..1], states[1]);
            nfa.add_chars(states[read], &known[1..], states[read + 1]);
            normalize(&mut known);
            nfa.add_chars(states[read], &Vec::from_iter(gaps(&known)), states[0]);
        }
        ones(to.into()).for_each(|end| nfa.set_accepting(states[end as usize]));
        let walk = nfa.determinize(states[from as usize], self.fuel)?;
        let dfa = self.host.share(Arc::new(language.dfa.intersect(&walk, self.fuel)?));
        Ok(self.rules.automaton(Language { dfa, ..language }.prepared(self.fuel)?))
    }
}

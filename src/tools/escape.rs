//! Rewrites a grammar so that its texts stand inside a JSON string.

use regex_syntax::hir::ClassUnicode;
use rustc_hash::FxHashMap;

use super::builder::Builder;
use crate::automaton::language::Language;
use crate::automaton::nfa::Nfa;
use crate::automaton::ranges::{CharRange, of_class, to_class};
use crate::automaton::spelling::plain_string;
use crate::automaton::text::UNBOUNDED;
use crate::error::{CompileError, ErrorKind};
use crate::grammar::rules::{Expr, ExprId};

/// The characters that stand for themselves, and the escapes of the others.
fn split(ranges: impl IntoIterator<Item = CharRange>) -> (ClassUnicode, Vec<String>) {
    let (mut plain, mut special) =
        (to_class(ranges), to_class([('\0', '\x1f'), ('"', '"'), ('\\', '\\')]));
    special.intersect(&plain);
    plain.difference(&special);
    let characters = special.iter().flat_map(|range| range.start()..=range.end());
    (plain, characters.map(|c| plain_string(c.encode_utf8(&mut [0; 4]))).collect())
}

impl Builder<'_> {
    /// The texts of `root`, each in its plain JSON spelling.
    pub(super) fn escaped(&mut self, root: ExprId) -> Result<ExprId, CompileError> {
        let mut copies = FxHashMap::default();
        let (mut pending, mut bodies) = (vec![root], Vec::new());
        while let Some(&id) = pending.last() {
            self.fuel.spend(20)?;
            if copies.contains_key(&id) {
                pending.pop();
                continue;
            }
            let expr = self.rules[id].clone();
            let waiting = pending.len();
            pending.extend(expr.parts().iter().filter(|part| !copies.contains_key(*part)));
            if let Expr::Rule(body) = expr {
                let rule = self.rules.declare();
                copies.insert(id, rule);
                bodies.extend(body.map(|body| (rule, body)));
            } else if pending.len() == waiting {
                let parts: Vec<_> = expr.parts().iter().map(|part| copies[part]).collect();
                copies.insert(id, self.escaped_expr(expr, parts)?);
            }
        }
        bodies.into_iter().for_each(|(rule, body)| self.rules.define(rule, copies[&body]));
        Ok(copies[&root])
    }

    fn escaped_expr(&mut self, expr: Expr, parts: Vec<ExprId>) -> Result<ExprId, CompileError> {
        let rules = &mut self.rules;
        Ok(match expr {
            Expr::Literal { text, caseless: false } => rules.literal(&plain_string(&text)),
            Expr::Literal { text, .. } => {
                // The letter of an escape has one case.
                let each = text.chars().map(String::from).map(|c| match plain_string(&c) {
                    same if same == c => rules.caseless(&c),
                    escape => rules.literal(&escape),
                });
                let each: Vec<_> = each.collect();
                rules.sequence(each)
            }
            Expr::Class(ranges) => {
                let (plain, escapes) = split(ranges);
                let mut options: Vec<_> = escapes.iter().map(|text| rules.literal(text)).collect();
                options.push(rules.class(&plain));
                rules.choice(options)
            }
            Expr::Automaton(automaton) => self.escaped_automaton(&automaton.0)?,
            Expr::Sequence(_) => rules.sequence(parts),
            Expr::Choice(_) => rules.choice(parts),
            Expr::Repeat { min, max, .. } => rules.repeat(parts[0], min, max),
            _ => {
                let message = "tokens and `%json` cannot stand inside a call's JSON string";
                return Err(CompileError::new(ErrorKind::Unsupported, message));
            }
        })
    }

    /// An escape is several characters, so bounds on the length become layers of states.
    fn escaped_automaton(&mut self, language: &Language) -> Result<ExprId, CompileError> {
        let &Language { ref dfa, min, max } = language;
        let (top, count) = (if max == UNBOUNDED { min } else { max }, dfa.state_count());
        self.fuel.spend((top as usize + 1).saturating_mul(count * (20 + dfa.class_count())))?;
        let classes = (0..dfa.class_count() as u32).map(|class| split(dfa.class_ranges(class)));
        let classes: Vec<_> = classes.collect();
        let mut nfa = Nfa::new();
        let states: Vec<_> = (0..(top as usize + 1) * count).map(|_| nfa.add_state()).collect();
        for (index, &from) in states.iter().enumerate() {
            let (length, state) = ((index / count) as u32, (index % count) as u32);
            if length >= min && dfa.is_accepting(state) {
                nfa.set_accepting(from);
            }
            for edge in dfa.edges(state).iter().filter(|_| length < max) {
                let to = states[top.min(length + 1) as usize * count + edge.target as usize];
                let (plain, escapes) = &classes[edge.class as usize];
                self.fuel.spend(plain.ranges().len() + 40 * escapes.len())?;
                nfa.add_chars(from, &of_class(plain), to);
                escapes.iter().for_each(|escape| nfa.add_text(from, escape, to));
            }
        }
        let dfa = nfa.determinize(states[dfa.start() as usize], self.fuel)?;
        Ok(self.rules.automaton(self.host.language(dfa)))
    }
}

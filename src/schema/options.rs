//! The options of a choice: terms of which one holds exactly when the choice does.

use std::rc::Rc;

use super::lit::{Lit, Lits};
use super::solver::Solver;
use super::term::{Property, Term, Terms};

/// The most keys that the option "this key is missing" says are there.
const MAX_PRESENT_KEYS: usize = 8;

impl Solver<'_, '_> {
    pub fn options(&mut self, lit: Lit) -> Rc<[Lit]> {
        if let Some(options) = self.options.get(&lit) {
            return options.clone();
        }
        let (terms, negate) = (&mut self.terms, lit.is_negated());
        terms.origin = terms.origin_of(lit);
        let options: Rc<[Lit]> = match terms.term(lit).clone() {
            Term::Any(lits) => lits,
            Term::All(lits) => terms.not_all(&lits),
            Term::One(lits) if negate => terms.not_one(&lits),
            Term::One(lits) => {
                (0..lits.len() as u32).map(|index| terms.add(Term::Only(lit, index))).collect()
            }
            Term::Branch { test, then, otherwise } => {
                let passes = terms.add(Term::Unordered(test));
                [[passes, then.negated_if(negate)], [!test, otherwise.negated_if(negate)]]
                    .map(|arm| terms.all(&arm))
                    .into()
            }
            Term::Properties(properties) => terms.not_properties(&properties),
            Term::Required(names) => terms.not_required(&names),
            _ => [lit].into(),
        };
        self.fuel.charge((7 + self.visit_work) * options.len());
        self.widest_choice = self.widest_choice.max(options.len());
        self.options.insert(lit, options.clone());
        options
    }
}

impl<'d> Terms<'d> {
    /// Either a required key is missing, or all are there and something else fails. The keys then
    /// tell such a case from those of most other negated branches.
    fn not_all(&mut self, lits: &[Lit]) -> Rc<[Lit]> {
        let required = lits.iter().find_map(|&lit| match self.term(lit) {
            Term::Required(names) if !lit.is_negated() => Some((lit, names.clone())),
            _ => None,
        });
        let Some((keys, names)) = required else {
            return lits.iter().map(|&lit| !lit).collect();
        };
        let present: Lits = names.iter().map(|name| self.present(name)).collect();
        let present = self.all(&present);
        lits.iter()
            .map(|&lit| if lit == keys { !lit } else { self.all(&[!lit, present]) })
            .collect()
    }

    /// None of the branches, or one together with a later one.
    fn not_one(&mut self, branches: &[Lit]) -> Rc<[Lit]> {
        let (mut later, mut options) = (Lit::FALSE, Vec::new());
        for &branch in branches.iter().rev() {
            options.push(self.all(&[branch, later]));
            later = self.add(Term::Any([branch, later].into()));
        }
        options.push(!later);
        options.into()
    }

    /// Either a listed value fails, or it holds and another member fails. Such a value mostly tells
    /// the branches of a union apart.
    fn not_properties(&mut self, properties: &[Property<'d>]) -> Rc<[Lit]> {
        let tag =
            properties.iter().find(|property| self.values(self.resolve(property.value)).is_some());
        let holds = tag.map_or(Lit::TRUE, |tag| self.member(tag.name, tag.value, false));
        let options = properties.iter().map(|property| {
            let fails = self.member(property.name, !property.value, true);
            if Some(property) == tag { fails } else { self.all(&[fails, holds]) }
        });
        options.collect()
    }

    /// Options that exclude each other leave fewer cases, where several lists share names.
    fn not_required(&mut self, names: &[&'d str]) -> Rc<[Lit]> {
        let mut earlier = Lits::new();
        let options = names.iter().map(|&name| {
            let missing = self.absent(name);
            let option = self.all(&[&earlier[..], &[missing]].concat());
            if earlier.len() < MAX_PRESENT_KEYS {
                earlier.push(self.present(name));
            }
            option
        });
        options.collect()
    }

    pub fn member(&mut self, name: &'d str, value: Lit, is_required: bool) -> Lit {
        self.add(Term::Member { name, value, is_required })
    }

    fn present(&mut self, name: &'d str) -> Lit {
        self.member(name, Lit::TRUE, true)
    }

    pub fn absent(&mut self, name: &'d str) -> Lit {
        self.member(name, Lit::FALSE, false)
    }
}

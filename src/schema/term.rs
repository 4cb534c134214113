//! A schema as a formula over simple constraints. Equal terms are stored once.

use std::cell::Cell;
use std::hash::BuildHasher;
use std::rc::Rc;

use hashbrown::{DefaultHashBuilder, HashTable};

use super::lit::{Lit, LitSet, Lits};
use super::types::Types;
use super::values::Values;
use crate::document::Value;
use crate::interner::SharedDfa;
use crate::number::Decimal;

/// A list up to this long is copied without asking what it costs.
const SHORT_LIST: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Property<'d> {
    pub name: &'d str,
    pub value: Lit,
    /// Its place in the declaration.
    pub index: u32,
}

/// Every member whose key satisfies `keys` and is not in `except` has a value that satisfies `value`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Rule {
    /// A [`Term::Properties`], or false.
    pub except: Lit,
    pub keys: Lit,
    pub value: Lit,
}

/// A constraint on one type holds for all values of the other types.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Term<'d> {
    Types(Types),
    All(Rc<[Lit]>),
    Any(Rc<[Lit]>),
    One(Rc<[Lit]>),
    /// Of the branches of a `One`, this one and no other.
    Only(Lit, u32),
    Branch {
        test: Lit,
        then: Lit,
        otherwise: Lit,
    },
    /// The same values, but the keys that it requires have no fixed order.
    Unordered(Lit),
    /// A schema that was still being read: an index into `Terms::targets`.
    Ref(u32),
    /// A set that lies between two others.
    Between {
        narrow: Lit,
        wide: Lit,
    },
    /// A constraint that is not enforced, under either sign.
    Relaxed(u32),
    Values(Rc<Values<'d>>),
    /// Bounds on the characters of a string, or the members of an array or an object.
    AtLeast(Types, u32),
    AtMost(Types, u32),

    Matches(SharedDfa),

    Integer,
    Bound {
        value: Rc<Decimal>,
        is_lower: bool,
        is_exclusive: bool,
    },
    MultipleOf(Rc<Decimal>),

    Item {
        index: u32,
        value: Lit,
    },
    Items {
        from: u32,
        value: Lit,
    },
    Contains {
        value: Lit,
        count: u32,
        is_least: bool,
    },
    Unique,

    /// Sorted by name.
    Properties(Rc<[Property<'d>]>),
    Required(Rc<[&'d str]>),
    /// What negation leaves of the two above. It declares nothing.
    Member {
        name: &'d str,
        value: Lit,
        is_required: bool,
    },
    Each(Rule),
}

struct Stored<'d> {
    term: Term<'d>,
    /// For each sign, a superset of the types that some value of satisfies the term.
    types: [Types; 2],
    /// The keyword that the term first came from.
    origin: Option<Value<'d>>,
}

pub(super) struct Terms<'d> {
    stored: Vec<Stored<'d>>,
    table: HashTable<(u64, Lit)>,
    hasher: DefaultHashBuilder,
    pub targets: Vec<Lit>,
    /// The origin of the terms that are added next.
    pub origin: Option<Value<'d>>,
    /// In bytes, of all keys that a term names.
    pub longest_name: usize,
    /// Long lists are merged into those that hold them until that has taken `most_copy_work`, and
    /// stay nested from then on. Along a chain of references, merging is quadratic.
    copy_work: Cell<usize>,
    most_copy_work: usize,
}

impl<'d> Terms<'d> {
    pub fn new(expected: usize, most_copy_work: usize) -> Self {
        let mut terms = Self {
            stored: Vec::with_capacity(expected),
            table: HashTable::with_capacity(expected),
            hasher: DefaultHashBuilder::default(),
            targets: Vec::new(),
            origin: None,
            longest_name: 0,
            copy_work: Cell::new(0),
            most_copy_work,
        };
        terms.add(Term::Types(Types::ALL));
        terms
    }

    pub fn count(&self) -> usize {
        self.stored.len()
    }

    /// The fuel that merging long lists has taken.
    pub fn copy_work(&self) -> usize {
        self.copy_work.get()
    }

    fn may_copy(&self, items: usize, work_of_each: usize) -> bool {
        let is_allowed = self.copy_work() < self.most_copy_work;
        if items > SHORT_LIST && is_allowed {
            self.copy_work.set(self.copy_work() + items * work_of_each);
        }
        items <= SHORT_LIST || is_allowed
    }

    /// The term, whatever the sign.
    pub fn term(&self, lit: Lit) -> &Term<'d> {
        &self.stored[lit.term_id()].term
    }

    pub fn types(&self, lit: Lit) -> Types {
        self.stored[lit.term_id()].types[usize::from(lit.is_negated())]
    }

    /// Whether the values of one type satisfy `lit`, if that type alone decides it.
    pub fn verdict(&self, lit: Lit, kind: Types) -> Option<bool> {
        let can_hold = self.types(lit).meets(kind);
        (!can_hold || !self.types(!lit).meets(kind)).then_some(can_hold)
    }

    pub fn origin_of(&self, lit: Lit) -> Option<Value<'d>> {
        self.stored[lit.term_id()].origin
    }

    /// What `lit` stands for once references are followed. They must hold no loop.
    pub fn resolve(&self, mut lit: Lit) -> Lit {
        while let Term::Ref(index) = self.term(lit) {
            lit = self.targets[*index as usize].negated_if(lit.is_negated());
        }
        lit
    }

    pub fn add(&mut self, term: Term<'d>) -> Lit {
        let hash = self.hasher.hash_one(&term);
        if let Some(&(_, lit)) =
            self.table.find(hash, |&(other, lit)| other == hash && *self.term(lit) == term)
        {
            return lit;
        }
        let longest = match &term {
            Term::Properties(properties) => properties.iter().map(|each| each.name.len()).max(),
            Term::Required(names) => names.iter().map(|name| name.len()).max(),
            _ => None,
        };
        self.longest_name = self.longest_name.max(longest.unwrap_or(0));
        let lit = Lit::of_term(self.count());
        self.stored.push(Stored { types: self.types_of(&term), term, origin: self.origin });
        self.table.insert_unique(hash, (hash, lit), |entry| entry.0);
        lit
    }

    /// Once all references have their targets, works out the types of the terms that hold one.
    /// Fails with a term that applies itself to the very same value, which has no meaning.
    pub fn link(&mut self) -> Result<(), Lit> {
        if self.targets.is_empty() {
            return Ok(());
        }
        let mut is_open: Vec<Option<bool>> = vec![None; self.stored.len()];
        let mut pending: Vec<_> =
            (0..self.count()).rev().map(|id| (Lit::of_term(id), true)).collect();
        while let Some((lit, is_entering)) = pending.pop() {
            let id = lit.term_id();
            match (is_open[id], is_entering) {
                (None, true) => {
                    is_open[id] = Some(true);
                    pending.push((lit, false));
                    pending.extend(self.operands(lit).into_iter().map(|operand| (operand, true)));
                }
                (Some(true), true) => return Err(lit),
                (Some(false), _) => {}
                (_, false) => {
                    is_open[id] = Some(false);
                    self.stored[id].types = match self.stored[id].term {
                        Term::Ref(index) => [false, true].map(|negate| {
                            self.types(self.targets[index as usize].negated_if(negate))
                        }),
                        ref term => self.types_of(term),
                    };
                }
            }
        }
        Ok(())
    }

    fn types_of(&self, term: &Term<'d>) -> [Types; 2] {
        let common = |lits: &[Lit], negate| {
            lits.iter().fold(Types::ALL, |all, lit| all & self.types(lit.negated_if(negate)))
        };
        let union = |lits: &[Lit], negate| {
            lits.iter().fold(Types::NONE, |any, lit| any | self.types(lit.negated_if(negate)))
        };
        let on = |subject| [Types::ALL, subject];
        match term {
            Term::Types(types) => [*types, !*types],
            Term::All(lits) => [common(lits, false), union(lits, true)],
            Term::Any(lits) => [union(lits, false), common(lits, true)],
            Term::One(lits) => [union(lits, false), Types::ALL],
            &Term::Branch { test, then, otherwise } => [false, true].map(|negate| {
                self.types(test) & self.types(then.negated_if(negate))
                    | self.types(!test) & self.types(otherwise.negated_if(negate))
            }),
            &Term::Unordered(lit) => [self.types(lit), self.types(!lit)],
            &Term::Between { narrow, wide } => [self.types(wide), self.types(!narrow)],
            Term::Only(..) | Term::Ref(_) | Term::Relaxed(_) => [Types::ALL; 2],
            Term::Values(values) => [values.types(), !values.literals],
            Term::AtLeast(subject, _) | Term::AtMost(subject, _) => on(*subject),
            Term::Matches(_) => on(Types::STRING),
            Term::Integer | Term::Bound { .. } | Term::MultipleOf(_) => on(Types::NUMBER),
            Term::Item { .. } | Term::Items { .. } | Term::Contains { .. } | Term::Unique => {
                on(Types::ARRAY)
            }
            Term::Properties(_) | Term::Required(_) | Term::Member { .. } | Term::Each(_) => {
                on(Types::OBJECT)
            }
        }
    }

    pub fn of_types(&mut self, types: Types) -> Lit {
        if types == Types::NONE { Lit::FALSE } else { self.add(Term::Types(types)) }
    }

    pub fn of_values(&mut self, values: Values<'d>) -> Lit {
        if values.types() == values.literals {
            self.of_types(values.literals)
        } else {
            self.add(Term::Values(Rc::new(values)))
        }
    }

    /// The list that `lit` is, if it is one.
    pub fn values(&self, lit: Lit) -> Option<&Rc<Values<'d>>> {
        match self.term(lit) {
            Term::Values(values) if !lit.is_negated() => Some(values),
            _ => None,
        }
    }

    pub fn and(&mut self, a: Lit, b: Lit) -> Lit {
        match (a, b) {
            (Lit::TRUE, other) | (other, Lit::TRUE) => other,
            _ => self.all(&[self.resolve(a), self.resolve(b)]),
        }
    }

    /// The order is kept, since it is the order in which keys are declared.
    pub fn all(&mut self, lits: &[Lit]) -> Lit {
        let Some(mut flat) = self.flatten(lits, true) else { return Lit::FALSE };
        // An enum with a type stays a plain list, so that unions of such can be merged.
        if let [a, b] = flat[..]
            && let Some(list) = self.values(a).or(self.values(b))
            && let Some(types) =
                [a, b].into_iter().find(|&lit| matches!(self.term(lit), Term::Types(_)))
            && !list.types().meets(!self.types(types))
        {
            flat.retain(|lit| *lit != types);
        }
        match flat[..] {
            [] => Lit::TRUE,
            [only] => only,
            _ if flat.iter().fold(Types::ALL, |all, &lit| all & self.types(lit)) == Types::NONE => {
                Lit::FALSE
            }
            _ => self.add(Term::All(flat[..].into())),
        }
    }

    pub fn any(&mut self, lits: &[Lit]) -> Lit {
        let Some(mut flat) = self.flatten(lits, false) else { return Lit::TRUE };
        if self.lists(&flat).nth(1).is_some()
            && let Some(merged) = self.merged_lists(&flat)
        {
            flat.retain(|lit| self.values(*lit).is_none());
            flat.push(self.of_values(merged));
        }
        match flat[..] {
            [] => Lit::FALSE,
            [only] => only,
            _ => self.add(Term::Any(flat[..].into())),
        }
    }

    fn lists(&self, lits: &[Lit]) -> impl Iterator<Item = &Values<'d>> {
        lits.iter().filter_map(|&lit| self.values(lit)).map(|list| &**list)
    }

    /// `None` if that would take too much work.
    fn merged_lists(&self, lits: &[Lit]) -> Option<Values<'d>> {
        let may_copy = self.lists(lits).all(|list| self.may_copy(list.len(), 16));
        may_copy.then(|| Values::union(self.lists(lits)))
    }

    /// The distinct operands of a conjunction or a disjunction; `None` if one of them decides it.
    fn flatten(&self, lits: &[Lit], is_all: bool) -> Option<Lits> {
        let neutral = Lit::FALSE.negated_if(is_all);
        let mut flat = LitSet::default();
        for lit in lits.iter().filter(|&&lit| lit != neutral) {
            let operands = match (self.term(*lit), lit.is_negated(), is_all) {
                _ if *lit == !neutral => return None,
                (Term::All(inner), false, true) | (Term::Any(inner), false, false)
                    if self.may_copy(inner.len(), 3) =>
                {
                    inner
                }
                _ => std::slice::from_ref(lit),
            };
            for &operand in operands {
                if flat.insert(operand) && flat.contains(!operand) {
                    return None;
                }
            }
        }
        Some(flat.into_list())
    }

    /// Exactly one of `lits`. Branches that plainly exclude each other make a mere union.
    pub fn one(&mut self, lits: &[Lit]) -> Lit {
        let lits: Lits = lits.iter().copied().filter(|&lit| lit != Lit::FALSE).collect();
        let listed = self.lists(&lits).fold(Types::NONE, |all, list| all | list.types());
        let others = lits.iter().filter(|&&lit| self.values(lit).is_none());
        let add_apart = |seen: Types, types| (!seen.meets(types)).then_some(seen | types);
        let is_whole =
            |merged: Values| merged.len() == self.lists(&lits).map(Values::len).sum::<usize>();
        let are_apart = others.map(|&lit| self.types(lit)).try_fold(listed, add_apart).is_some()
            && (self.lists(&lits).nth(1).is_none()
                || self.merged_lists(&lits).is_some_and(is_whole));
        if are_apart { self.any(&lits) } else { self.add(Term::One(lits[..].into())) }
    }

    pub fn branch(&mut self, test: Lit, then: Lit, otherwise: Lit) -> Lit {
        match test {
            Lit::TRUE => then,
            Lit::FALSE => otherwise,
            _ if then == otherwise => then,
            _ => self.add(Term::Branch { test, then, otherwise }),
        }
    }

    /// Bounds on the size of a value of type `subject`.
    pub fn size(&mut self, subject: Types, min: u32, max: u32) -> Lit {
        let min = if min > 0 { self.add(Term::AtLeast(subject, min)) } else { Lit::TRUE };
        let max = if max < u32::MAX { self.add(Term::AtMost(subject, max)) } else { Lit::TRUE };
        self.all(&[min, max])
    }

    /// The terms that `lit` applies to the very same value.
    pub fn operands(&self, lit: Lit) -> Lits {
        match self.term(lit) {
            Term::All(lits) | Term::Any(lits) | Term::One(lits) => Lits::from_slice(lits),
            &Term::Branch { test, then, otherwise } => Lits::from_slice(&[test, then, otherwise]),
            &Term::Only(inner, _) | &Term::Unordered(inner) => Lits::from_slice(&[inner]),
            &Term::Between { narrow, wide } => Lits::from_slice(&[narrow, wide]),
            &Term::Ref(index) => Lits::from_slice(&[self.targets[index as usize]]),
            _ => Lits::new(),
        }
    }

    /// The names in the `except` of a rule.
    pub fn declared(&self, lit: Lit) -> &[Property<'d>] {
        match self.term(lit) {
            Term::Properties(properties) => properties,
            _ => &[],
        }
    }
}

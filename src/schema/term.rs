//! A schema as a formula over simple constraints. Equal terms are stored once.

use std::hash::BuildHasher;
use std::ops::{BitAnd, BitOr, Not};
use std::rc::Rc;

use hashbrown::{DefaultHashBuilder, HashSet, HashTable};
use smallvec::SmallVec;

use super::values::Values;
use crate::document::Value;
use crate::interner::SharedDfa;
use crate::number::Decimal;

/// A set of JSON types. The two booleans count as a type each.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Types(pub u8);

impl Types {
    pub const NONE: Self = Self(0);
    pub const NULL: Self = Self(1);
    pub const FALSE: Self = Self(2);
    pub const TRUE: Self = Self(4);
    pub const NUMBER: Self = Self(8);
    pub const STRING: Self = Self(16);
    pub const ARRAY: Self = Self(32);
    pub const OBJECT: Self = Self(64);
    /// The types that have one value.
    pub const LITERALS: Self = Self(7);
    pub const ALL: Self = Self(127);

    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn each(self) -> impl Iterator<Item = Self> {
        (0..7).map(|bit| Self(1 << bit)).filter(move |one| one.meets(self))
    }
}

impl BitOr for Types {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Types {
    type Output = Self;
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Not for Types {
    type Output = Self;
    fn not(self) -> Self {
        Self(!self.0) & Self::ALL
    }
}

/// A term or its negation.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Lit(u32);

pub(super) type Lits = SmallVec<[Lit; 8]>;

impl Lit {
    pub const TRUE: Self = Self(0);
    pub const FALSE: Self = Self(1);

    pub fn is_negated(self) -> bool {
        self.0 & 1 != 0
    }

    pub fn negated_if(self, negate: bool) -> Self {
        Self(self.0 ^ u32::from(negate))
    }

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl Not for Lit {
    type Output = Self;
    fn not(self) -> Self {
        self.negated_if(true)
    }
}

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
}

impl<'d> Terms<'d> {
    pub fn new(expected: usize) -> Self {
        let mut terms = Self {
            stored: Vec::with_capacity(expected),
            table: HashTable::with_capacity(expected),
            hasher: DefaultHashBuilder::default(),
            targets: Vec::new(),
            origin: None,
        };
        terms.add(Term::Types(Types::ALL));
        terms
    }

    /// One more than the largest [`Lit::index`].
    pub fn lit_count(&self) -> usize {
        2 * self.stored.len()
    }

    /// The term, whatever the sign.
    pub fn term(&self, lit: Lit) -> &Term<'d> {
        &self.stored[lit.index() / 2].term
    }

    pub fn types(&self, lit: Lit) -> Types {
        self.stored[lit.index() / 2].types[lit.index() & 1]
    }

    pub fn origin_of(&self, lit: Lit) -> Option<Value<'d>> {
        self.stored[lit.index() / 2].origin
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
        let lit = Lit(self.lit_count() as u32);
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
            (0..self.stored.len() as u32).rev().map(|id| (Lit(2 * id), true)).collect();
        while let Some((lit, is_entering)) = pending.pop() {
            let id = lit.index() / 2;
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
        let lists: Vec<_> = flat.iter().filter_map(|&lit| self.values(lit)).collect();
        if lists.len() > 1 {
            let merged = Values::union(lists.into_iter().map(|list| &**list));
            flat.retain(|lit| self.values(*lit).is_none());
            flat.push(self.of_values(merged));
        }
        match flat[..] {
            [] => Lit::FALSE,
            [only] => only,
            _ => self.add(Term::Any(flat[..].into())),
        }
    }

    /// The distinct operands of a conjunction or a disjunction; `None` if one of them decides it.
    fn flatten(&self, lits: &[Lit], is_all: bool) -> Option<Lits> {
        let neutral = Lit::FALSE.negated_if(is_all);
        let mut flat = Lits::new();
        for &lit in lits.iter().filter(|&&lit| lit != neutral) {
            match (self.term(lit), lit.is_negated(), is_all) {
                _ if lit == !neutral => return None,
                (Term::All(inner), false, true) | (Term::Any(inner), false, false) => {
                    flat.extend_from_slice(inner)
                }
                _ => flat.push(lit),
            }
        }
        if flat.len() > 16 {
            let mut seen = HashSet::with_capacity(flat.len());
            flat.retain(|lit| seen.insert(*lit));
            return flat.iter().all(|&lit| !seen.contains(&!lit)).then_some(flat);
        }
        let mut distinct = Lits::new();
        for lit in flat {
            if distinct.contains(&!lit) {
                return None;
            } else if !distinct.contains(&lit) {
                distinct.push(lit);
            }
        }
        Some(distinct)
    }

    /// Exactly one of `lits`. Branches that plainly exclude each other make a mere union.
    pub fn one(&mut self, lits: &[Lit]) -> Lit {
        let lits: Lits = lits.iter().copied().filter(|&lit| lit != Lit::FALSE).collect();
        let lists: Vec<_> =
            lits.iter().filter_map(|&lit| self.values(lit)).map(|list| &**list).collect();
        let merged = Values::union(lists.iter().copied());
        let mut others =
            lits.iter().filter(|&&lit| self.values(lit).is_none()).map(|&lit| self.types(lit));
        let are_apart = merged.len() == lists.iter().map(|list| list.len()).sum::<usize>()
            && others
                .try_fold(merged.types(), |seen, types| {
                    (!seen.meets(types)).then_some(seen | types)
                })
                .is_some();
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

    /// What a [`Term::Required`] says, without declaring its names.
    pub fn present(&mut self, required: Lit) -> Lit {
        let Term::Required(names) = self.term(required).clone() else { return required };
        let members = names
            .iter()
            .map(|&name| self.add(Term::Member { name, value: Lit::TRUE, is_required: true }));
        let members: Lits = members.collect();
        self.all(&members)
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

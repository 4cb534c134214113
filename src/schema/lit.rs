//! The handle on a term, with a sign.

use std::ops::Not;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

/// A term or its negation.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Lit(u32);

pub(super) type Lits = SmallVec<[Lit; 8]>;

impl Lit {
    pub const TRUE: Self = Self(0);
    pub const FALSE: Self = Self(1);

    /// The term with this number, not negated.
    pub fn of_term(id: usize) -> Self {
        Self(2 * id as u32)
    }

    pub fn term_id(self) -> usize {
        self.0 as usize / 2
    }

    pub fn is_negated(self) -> bool {
        self.0 & 1 != 0
    }

    pub fn negated_if(self, negate: bool) -> Self {
        Self(self.0 ^ u32::from(negate))
    }
}

impl Not for Lit {
    type Output = Self;
    fn not(self) -> Self {
        self.negated_if(true)
    }
}

/// A list up to this long is searched from end to end.
const SHORT_LIST: usize = 32;

/// Distinct terms in the order of their arrival.
#[derive(Clone, Default)]
pub(super) struct LitSet {
    list: Lits,
    /// Those past the first [`SHORT_LIST`].
    later: FxHashSet<Lit>,
}

impl LitSet {
    pub fn contains(&self, lit: Lit) -> bool {
        self.list[..self.list.len().min(SHORT_LIST)].contains(&lit) || self.later.contains(&lit)
    }

    /// Whether `lit` is new.
    pub fn insert(&mut self, lit: Lit) -> bool {
        if self.contains(lit) {
            return false;
        }
        if self.list.len() >= SHORT_LIST {
            self.later.insert(lit);
        }
        self.list.push(lit);
        true
    }

    pub fn as_slice(&self) -> &[Lit] {
        &self.list
    }

    pub fn into_list(self) -> Lits {
        self.list
    }
}

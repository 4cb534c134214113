//! Persistent sets of byte strings: the keys an object has used, the values an array holds.
//!
//! A set is a ternary search tree in an append-only pool. Adding a word copies only its path, so
//! every older version of the set stays valid. No word may be a prefix of another.
//!
//! The `n`th branch of one position tells other bytes apart by their `n`th bit and not by their
//! order, so a byte is found within nine branches in whatever order the words came.

use crate::byte_set::ByteSet;

/// The root of one set: an index into the pool, plus one.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Taken(u32);

#[derive(Clone, Copy)]
pub(super) struct Branch {
    byte: u8,
    /// For another byte whose bit is clear, for one whose bit is set, and for this byte.
    links: [Taken; 3],
}

const SAME: usize = 2;

/// The link that `byte` takes at the `turn`th branch of its position.
fn side(byte: u8, branch: &Branch, turn: u32) -> usize {
    if byte == branch.byte { SAME } else { usize::from(byte) >> turn & 1 }
}

impl Taken {
    fn branch(self, pool: &[Branch]) -> Option<&Branch> {
        pool.get(self.0.wrapping_sub(1) as usize)
    }

    /// The set of what follows `prefix`, if any word starts so.
    fn after(mut self, pool: &[Branch], prefix: &[u8]) -> Option<Self> {
        for &byte in prefix {
            for turn in 0.. {
                let branch = self.branch(pool)?;
                self = branch.links[side(byte, branch, turn)];
                if byte == branch.byte {
                    break;
                }
            }
        }
        Some(self)
    }

    /// Whether some word starts with `word`.
    pub fn contains(self, pool: &[Branch], word: &[u8]) -> bool {
        self.after(pool, word).is_some()
    }

    /// The bytes that follow `prefix` in some word.
    pub fn bytes_after(self, pool: &[Branch], prefix: &[u8]) -> ByteSet {
        let mut bytes = ByteSet::EMPTY;
        if let Some(rest) = self.after(pool, prefix) {
            rest.first_bytes(pool, &mut bytes);
        }
        bytes
    }

    fn first_bytes(mut self, pool: &[Branch], bytes: &mut ByteSet) {
        while let Some(branch) = self.branch(pool) {
            bytes.insert(branch.byte);
            branch.links[0].first_bytes(pool, bytes);
            self = branch.links[1];
        }
    }

    /// Adds a word. Returns whether it is new.
    pub fn insert(&mut self, pool: &mut Vec<Branch>, word: &[u8]) -> bool {
        if self.contains(pool, word) {
            return false;
        }
        let (mut old, mut rest, mut turn) = (*self, word, 0);
        *self = Self(pool.len() as u32 + 1);
        while let [byte, after @ ..] = rest {
            let fresh = Branch { byte: *byte, links: Default::default() };
            let mut branch = old.branch(pool).copied().unwrap_or(fresh);
            let side = side(*byte, &branch, turn);
            (rest, turn) = if side == SAME { (after, 0) } else { (rest, turn + 1) };
            old = branch.links[side];
            if !rest.is_empty() {
                branch.links[side] = Self(pool.len() as u32 + 2);
            }
            pool.push(branch);
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn every_version_keeps_its_own_words() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut word = || {
            let length = random.usize(0..4);
            (0..length).map(|_| random.u8(b'a'..b'e')).chain([b'"']).collect::<Vec<_>>()
        };
        let mut pool = Vec::new();
        let mut versions = vec![(Taken::default(), BTreeSet::new())];
        for round in 0..200 {
            let (mut taken, mut model) = versions[round * 3 / 4].clone();
            let word = word();
            assert_eq!(taken.insert(&mut pool, &word), model.insert(word));
            versions.push((taken, model));
        }
        for (taken, model) in &versions {
            let word = word();
            let prefix = &word[..word.len() - 1];
            let next =
                model.iter().filter_map(|word| word.strip_prefix(prefix)).map(|rest| rest[0]);
            assert_eq!(taken.contains(&pool, &word), model.contains(&word));
            assert_eq!(taken.bytes_after(&pool, prefix), next.collect());
        }
    }
}

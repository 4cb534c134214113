//! Persistent sets of indexes: the declared keys that an object has used, the listed items of an array.
//!
//! A set of up to 64 is one word. A larger one is a tree of words in an append-only pool. Adding an
//! index copies only its path, so every older version of the set stays valid.

/// A node has two to the power of this many children.
const LEVEL_BITS: u32 = 4;
const CHILDREN: usize = 1 << LEVEL_BITS;

const FULL: u64 = u64::MAX;

/// A word of bits, or where a node starts in the pool, plus one. Either way zero is empty, and
/// [`FULL`] holds every index. The holder knows the `count` that all indexes are below.
#[derive(Clone, Copy, Default)]
pub(super) struct BitTree(u64);

/// The levels of nodes above the words.
#[inline]
fn height(count: u32) -> u32 {
    (count.saturating_sub(1) / 64).checked_ilog2().map_or(0, |log| log / LEVEL_BITS + 1)
}

/// The child that leads to word `index`, from a node with `below` levels of nodes under it.
#[inline]
fn slot(index: usize, below: u32) -> usize {
    (index >> (LEVEL_BITS * below)) % CHILDREN
}

impl BitTree {
    #[inline]
    fn child(self, pool: &[u64], slot: usize) -> Self {
        match self.0 {
            0 | FULL => self,
            place => Self(pool[place as usize - 1 + slot]),
        }
    }

    /// The bits of the indexes from `64 * index` on.
    #[inline]
    pub fn word(self, pool: &[u64], count: u32, index: usize) -> u64 {
        (0..height(count)).rfold(self, |node, below| node.child(pool, slot(index, below))).0
    }

    /// The first word from `index` on that is not full. It may lie past the last.
    pub fn first_gap(self, pool: &[u64], count: u32, mut index: usize) -> usize {
        while index < count.div_ceil(64) as usize {
            let (mut node, mut below) = (self, height(count));
            while node.0 != FULL {
                let Some(next) = below.checked_sub(1) else { return index };
                (node, below) = (node.child(pool, slot(index, next)), next);
            }
            index = (index + 1).next_multiple_of(1 << (LEVEL_BITS * below));
        }
        index
    }

    #[inline]
    pub fn contains(self, pool: &[u64], count: u32, bit: u32) -> bool {
        self.word(pool, count, bit as usize / 64) >> (bit % 64) & 1 != 0
    }

    #[inline]
    pub fn with(self, pool: &mut Vec<u64>, count: u32, bit: u32) -> Self {
        self.with_at_height(pool, height(count), bit)
    }

    #[inline]
    fn with_at_height(self, pool: &mut Vec<u64>, height: u32, bit: u32) -> Self {
        let Some(below) = height.checked_sub(1) else { return Self(self.0 | 1 << (bit % 64)) };
        let slot = slot(bit as usize / 64, below);
        let mut children: [u64; CHILDREN] = std::array::from_fn(|slot| self.child(pool, slot).0);
        children[slot] = Self(children[slot]).with_at_height(pool, below, bit).0;
        if children == [FULL; CHILDREN] {
            return Self(FULL);
        }
        pool.extend(children);
        Self((pool.len() - CHILDREN + 1) as u64)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::bits::ones_in;

    #[test]
    fn every_version_equals_a_plain_set_and_costs_one_path() {
        let mut random = fastrand::Rng::with_seed(0);
        for count in [1, 64, 65, 1024, 1025, 16_384, 16_385, 300_000] {
            let (mut pool, mut versions) =
                (Vec::new(), vec![(BitTree::default(), BTreeSet::new())]);
            for round in 0..200 {
                let (tree, mut set) = versions[random.usize(round / 2..=round)].clone();
                let bit = if round % 9 == 0 { count - 1 } else { random.u32(..count) };
                set.insert(bit);
                versions.push((tree.with(&mut pool, count, bit), set));
            }
            assert!(pool.len() <= 200 * 4 * CHILDREN);
            for (tree, set) in versions {
                let words = (0..count.div_ceil(64) as usize).map(|at| tree.word(&pool, count, at));
                assert!(ones_in(&Vec::from_iter(words)).eq(set));
            }
        }
    }

    #[test]
    fn a_gap_is_the_first_word_that_is_not_full() {
        for (count, holes) in [(64, [64; 3]), (1024, [1024; 3]), (40_000, [70, 3000, 39_000])] {
            let (mut pool, words) = (Vec::new(), count as usize / 64);
            let bits = (0..count).filter(|bit| !holes.contains(bit));
            let tree = bits.fold(BitTree::default(), |tree, bit| tree.with(&mut pool, count, bit));
            for from in 0..words {
                let gap =
                    (from..words).find(|&at| holes.iter().any(|bit| *bit as usize / 64 == at));
                assert_eq!(tree.first_gap(&pool, count, from).min(words), gap.unwrap_or(words));
                assert_eq!(tree.word(&pool, count, from) != FULL, gap == Some(from));
            }
        }
    }
}

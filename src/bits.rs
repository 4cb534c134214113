//! Sets of indexes, kept as the bits of machine words.

use std::ops::Range;

/// The indexes of the bits that are set, in ascending order.
#[inline]
pub(crate) fn ones(mut word: u64) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let index = (word != 0).then(|| word.trailing_zeros())?;
        word &= word - 1;
        Some(index)
    })
}

/// The same for several words, which have 32 bits each in the row of a mask.
#[inline]
pub(crate) fn ones_in<W: Copy + Into<u64>>(words: &[W]) -> impl Iterator<Item = u32> {
    let starts = (0..).step_by(8 * size_of::<W>());
    starts.zip(words).flat_map(|(start, &word)| ones(word.into()).map(move |bit| start + bit))
}

/// The first set bit in `range`, of the words that `word_at` gives by their index.
#[inline]
pub(crate) fn first_one(mut range: Range<u32>, word_at: impl Fn(usize) -> u64) -> Option<u32> {
    while !range.is_empty() {
        match word_at(range.start as usize / 64) >> (range.start % 64) {
            0 => range.start = (range.start | 63) + 1,
            word => {
                return Some(range.start + word.trailing_zeros()).filter(|&bit| bit < range.end);
            }
        }
    }
    None
}

#[inline]
pub(crate) fn get_bit(row: &[u32], token: u32) -> bool {
    row[(token >> 5) as usize] >> (token & 31) & 1 != 0
}

#[inline]
pub(crate) fn set_bit(row: &mut [u32], token: u32, allowed: bool) {
    let word = &mut row[(token >> 5) as usize];
    if allowed {
        *word |= 1 << (token & 31);
    } else {
        *word &= !(1 << (token & 31));
    }
}

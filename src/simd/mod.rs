//! Vector code, chosen at run time. The only `unsafe` in the library is here.
#![allow(unsafe_code)]

mod level;
mod portable;
#[cfg(target_arch = "x86_64")]
mod x86;

use self::level::Level;
use crate::error::MatchError;

const F16_NEG_INFINITY: u16 = 0xfc00;
const BF16_NEG_INFINITY: u16 = 0xff80;

/// Sets to negative infinity the logit of every token that `mask` does not allow.
///
/// Logits beyond the mask's width are masked too. If a whole word of the mask has no logit, the
/// call fails with [`MatchError::ShortBuffer`] and changes nothing.
///
/// ```
/// let mut logits = [0.5, 1.5, 2.5];
/// maskwright::apply_mask(&mut logits, &[0b101])?;
/// assert_eq!(logits, [0.5, f32::NEG_INFINITY, 2.5]);
/// # Ok::<(), maskwright::MatchError>(())
/// ```
pub fn apply_mask(logits: &mut [f32], mask: &[u32]) -> Result<(), MatchError> {
    apply(Level::widest(), logits, mask, f32::NEG_INFINITY)
}

/// [`apply_mask`] for IEEE half-precision logits, given as their bits.
pub fn apply_mask_f16(logits: &mut [u16], mask: &[u32]) -> Result<(), MatchError> {
    apply(Level::widest(), logits, mask, F16_NEG_INFINITY)
}

/// [`apply_mask`] for bfloat16 logits, given as their bits.
pub fn apply_mask_bf16(logits: &mut [u16], mask: &[u32]) -> Result<(), MatchError> {
    apply(Level::widest(), logits, mask, BF16_NEG_INFINITY)
}

/// Overwrites `row` with `other`. The `memcpy` of glibc takes seven times as long on AMD's Zen 3
/// when `row` starts a few bytes after `other` in its page, and a caller keeps one row for good.
pub(crate) fn copy_into(row: &mut [u32], other: &[u32]) {
    // The hidden zero keeps the compiler from making the loop a call to `memcpy`.
    let zero = std::hint::black_box(0);
    Level::widest().combine(row, other, move |_, other| other | zero);
}

/// Sets in `row` every bit that is set in `other`.
pub(crate) fn or_into(row: &mut [u32], other: &[u32]) {
    Level::widest().combine(row, other, |word, other| word | other);
}

/// Clears in `row` every bit that is set in `other`.
pub(crate) fn clear_from(row: &mut [u32], other: &[u32]) {
    Level::widest().combine(row, other, |word, other| word & !other);
}

fn apply<T: level::Logit>(
    level: Level,
    logits: &mut [T],
    mask: &[u32],
    masked: T,
) -> Result<(), MatchError> {
    if logits.len().div_ceil(32) < mask.len() {
        return Err(MatchError::ShortBuffer { needed: mask.len() * 32 - 31, given: logits.len() });
    }
    let (covered, beyond) = logits.split_at_mut(logits.len().min(mask.len() * 32));
    beyond.fill(masked);
    let (blocks, tail) = covered.as_chunks_mut::<32>();
    for (bit, logit) in tail.iter_mut().enumerate() {
        if mask[blocks.len()] >> bit & 1 == 0 {
            *logit = masked;
        }
    }
    T::mask_blocks(level, blocks, mask, masked);
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::fmt::Debug;

    use super::*;

    fn random_mask(random: &mut fastrand::Rng, words: usize) -> Vec<u32> {
        (0..words).map(|_| [0, u32::MAX, random.u32(..)][random.usize(..3)]).collect()
    }

    fn check<T: level::Logit + Debug + PartialEq>(masked: T, logit: fn(u16) -> T) {
        let mut random = fastrand::Rng::with_seed(1);
        for length in 0..200_usize {
            let words = random.usize(length / 64..=length.div_ceil(32));
            let mask = random_mask(&mut random, words);
            // The offset varies the alignment, and the logits before it must not change.
            let offset = random.usize(..32);
            let logits: Vec<T> = (0..offset + length).map(|_| logit(random.u16(..))).collect();
            let mut expected = logits.clone();
            for (token, logit) in expected[offset..].iter_mut().enumerate() {
                if mask.get(token / 32).is_none_or(|word| word >> (token % 32) & 1 == 0) {
                    *logit = masked;
                }
            }
            for level in Level::available() {
                let mut actual = logits.clone();
                apply(level, &mut actual[offset..], &mask, masked).unwrap();
                assert_eq!(actual, expected, "{level:?}");
            }
        }
    }

    #[test]
    fn every_level_masks_like_the_scalar_loop() {
        check(f32::NEG_INFINITY, f32::from);
        check(F16_NEG_INFINITY, |bits| bits);
    }

    #[test]
    fn each_type_gets_its_own_negative_infinity() {
        let (mut single, mut half, mut brain) = ([f32::NAN; 2], [1; 2], [1; 2]);
        apply_mask(&mut single, &[1]).unwrap();
        apply_mask_f16(&mut half, &[1]).unwrap();
        apply_mask_bf16(&mut brain, &[1]).unwrap();
        assert!(single[0].is_nan() && single[1] == f32::NEG_INFINITY);
        assert_eq!(half, [1, 1 << 15 | 0b11111 << 10]);
        assert_eq!(brain, [1, (f32::NEG_INFINITY.to_bits() >> 16) as u16]);
    }

    #[test]
    fn too_few_logits_are_refused_and_left_alone() {
        let mut logits = [1.0; 32];
        let refusal = MatchError::ShortBuffer { needed: 33, given: 32 };
        assert_eq!(apply_mask(&mut logits, &[0, 0]), Err(refusal));
        assert_eq!(logits, [1.0; 32]);
    }

    #[test]
    fn a_copy_leaves_nothing_of_the_old_row() {
        let mut random = fastrand::Rng::with_seed(3);
        for words in 0..150 {
            let (mut row, other) = (vec![u32::MAX; words], random_mask(&mut random, words));
            copy_into(&mut row, &other);
            assert_eq!(row, other);
        }
    }

    #[test]
    fn every_level_merges_like_the_scalar_loop() {
        let mut random = fastrand::Rng::with_seed(2);
        for words in 0..150 {
            let (row, other) = (random_mask(&mut random, words), random_mask(&mut random, words));
            let expected: Vec<u32> = row.iter().zip(&other).map(|(a, b)| a | b).collect();
            for level in Level::available() {
                let mut actual = row.clone();
                level.combine(&mut actual, &other, |a, b| a | b);
                assert_eq!(actual, expected, "{level:?}");
            }
        }
    }
}

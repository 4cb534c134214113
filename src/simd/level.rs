//! The choice of instruction set.

use super::portable;
#[cfg(target_arch = "x86_64")]
use super::x86;

/// An instruction set that this CPU has: a value comes only from [`Level::available`].
#[derive(Clone, Copy, Debug)]
pub(super) struct Level(Instructions);

#[derive(Clone, Copy, Debug)]
enum Instructions {
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    Portable,
}

impl Level {
    /// The widest first. The standard library asks the CPU only once.
    #[inline]
    pub fn available() -> impl Iterator<Item = Self> {
        let sets = [
            #[cfg(target_arch = "x86_64")]
            is_x86_feature_detected!("avx512bw").then_some(Instructions::Avx512),
            #[cfg(target_arch = "x86_64")]
            is_x86_feature_detected!("avx2").then_some(Instructions::Avx2),
            Some(Instructions::Portable),
        ];
        sets.into_iter().flatten().map(Self)
    }

    #[inline]
    pub fn widest() -> Self {
        Self::available().next().unwrap_or(Self(Instructions::Portable))
    }

    /// Replaces each word of `row` by `operation` of it and the same word of `other`.
    #[inline]
    pub fn combine(self, row: &mut [u32], other: &[u32], operation: impl Fn(u32, u32) -> u32) {
        match self.0 {
            // SAFETY: the level exists only if the CPU has these instructions.
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx512 => unsafe { x86::combine_avx512(row, other, operation) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx2 => unsafe { x86::combine_avx2(row, other, operation) },
            Instructions::Portable => portable::combine(row, other, operation),
        }
    }
}

pub(super) trait Logit: Copy {
    /// `self` if `keep` is all ones, and `other` if it is zero.
    fn blend(self, other: Self, keep: i16) -> Self;

    /// Masks each block of logits by its word of `mask`.
    fn mask_blocks(level: Level, blocks: &mut [[Self; 32]], mask: &[u32], masked: Self);
}

macro_rules! logit {
    ($type:ty, $bits:ty, $avx512:ident, $avx2:ident) => {
        impl Logit for $type {
            #[inline(always)]
            fn blend(self, other: Self, keep: i16) -> Self {
                let bits = |logit: Self| <$bits>::from_ne_bytes(logit.to_ne_bytes());
                let keep = <$bits>::from(keep);
                Self::from_ne_bytes((bits(self) & keep | bits(other) & !keep).to_ne_bytes())
            }

            fn mask_blocks(level: Level, blocks: &mut [[Self; 32]], mask: &[u32], masked: Self) {
                match level.0 {
                    // SAFETY: the level exists only if the CPU has these instructions.
                    #[cfg(target_arch = "x86_64")]
                    Instructions::Avx512 => unsafe { x86::$avx512(blocks, mask, masked) },
                    // SAFETY: as above.
                    #[cfg(target_arch = "x86_64")]
                    Instructions::Avx2 => unsafe { x86::$avx2(blocks, mask, masked) },
                    Instructions::Portable => portable::mask_blocks(blocks, mask, masked),
                }
            }
        }
    };
}

logit!(f32, i32, mask_f32_avx512, mask_f32_avx2);
logit!(u16, i16, mask_u16_avx512, mask_u16_avx2);

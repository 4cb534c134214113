//! The choice of instruction set, and the portable loops.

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

    /// Runs `work` compiled for this level, provided that it is inlined.
    #[inline]
    pub fn run<T>(self, work: impl FnOnce() -> T) -> T {
        match self.0 {
            // SAFETY: the level exists only if the CPU has these instructions.
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx512 => unsafe { x86::with_avx512(work) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx2 => unsafe { x86::with_avx2(work) },
            Instructions::Portable => work(),
        }
    }

    #[inline]
    pub fn or_into(self, row: &mut [u32], other: &[u32]) {
        self.run(
            #[inline(always)]
            || row.iter_mut().zip(other).for_each(|(word, other)| *word |= other),
        );
    }
}

pub(super) trait Logit: Copy {
    /// Masks each block of logits by its word of `mask`.
    fn mask_blocks(level: Level, blocks: &mut [[Self; 32]], mask: &[u32], masked: Self);
}

macro_rules! logit {
    ($type:ty, $avx512:ident, $avx2:ident) => {
        impl Logit for $type {
            fn mask_blocks(level: Level, blocks: &mut [[Self; 32]], mask: &[u32], masked: Self) {
                match level.0 {
                    // SAFETY: the level exists only if the CPU has these instructions.
                    #[cfg(target_arch = "x86_64")]
                    Instructions::Avx512 => unsafe { x86::$avx512(blocks, mask, masked) },
                    // SAFETY: as above.
                    #[cfg(target_arch = "x86_64")]
                    Instructions::Avx2 => unsafe { x86::$avx2(blocks, mask, masked) },
                    Instructions::Portable => mask_blocks(blocks, mask, masked),
                }
            }
        }
    };
}

logit!(f32, mask_f32_avx512, mask_f32_avx2);
logit!(u16, mask_u16_avx512, mask_u16_avx2);

fn mask_blocks<T: Copy>(blocks: &mut [[T; 32]], mask: &[u32], masked: T) {
    for (block, &word) in blocks.iter_mut().zip(mask) {
        mask_each(block, word, masked);
    }
}

/// Masks up to 32 logits. With a table of bits and a store in both cases, the compiler needs no
/// per-lane shift and no masked store, so it vectorises this for SSE2 and NEON.
#[inline(always)]
pub(super) fn mask_each<T: Copy>(logits: &mut [T], word: u32, masked: T) {
    const BITS: [u16; 16] =
        [1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8192, 16384, 32768];
    for (logits, half) in logits.chunks_mut(16).zip([word as u16, (word >> 16) as u16]) {
        for (logit, bit) in logits.iter_mut().zip(BITS) {
            *logit = std::hint::select_unpredictable(half & bit != 0, *logit, masked);
        }
    }
}

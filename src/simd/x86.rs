//! AVX-512 and AVX2 kernels. A block is the 32 logits that one word of a mask covers.

use std::arch::x86_64::*;

use super::portable;

#[target_feature(enable = "avx512bw")]
pub(super) fn combine_avx512(row: &mut [u32], other: &[u32], operation: impl Fn(u32, u32) -> u32) {
    portable::combine(row, other, operation);
}

#[target_feature(enable = "avx2")]
pub(super) fn combine_avx2(row: &mut [u32], other: &[u32], operation: impl Fn(u32, u32) -> u32) {
    portable::combine(row, other, operation);
}

#[target_feature(enable = "avx512bw")]
pub(super) fn mask_f32_avx512(blocks: &mut [[f32; 32]], mask: &[u32], masked: f32) {
    let masked = _mm512_set1_ps(masked);
    for (block, &word) in blocks.iter_mut().zip(mask) {
        for (lanes, shift) in block.as_chunks_mut::<16>().0.iter_mut().zip([0, 16]) {
            // SAFETY: `lanes` is exactly one vector, and the store needs no alignment.
            unsafe { _mm512_mask_storeu_ps(lanes.as_mut_ptr(), !(word >> shift) as u16, masked) };
        }
    }
}

#[target_feature(enable = "avx512bw")]
pub(super) fn mask_u16_avx512(blocks: &mut [[u16; 32]], mask: &[u32], masked: u16) {
    let masked = _mm512_set1_epi16(masked as i16);
    for (block, &word) in blocks.iter_mut().zip(mask) {
        // SAFETY: `block` is exactly one vector, and the store needs no alignment.
        unsafe { _mm512_mask_storeu_epi16(block.as_mut_ptr().cast(), !word, masked) };
    }
}

/// Given a blend of `f32` lanes, the compiler emits AVX2's masked store, which is five times slower
/// on AMD. It cannot see that the portable loop's table is such a blend.
#[target_feature(enable = "avx2")]
pub(super) fn mask_f32_avx2(blocks: &mut [[f32; 32]], mask: &[u32], masked: f32) {
    portable::mask_blocks(blocks, mask, masked);
}

#[target_feature(enable = "avx2")]
pub(super) fn mask_u16_avx2(blocks: &mut [[u16; 32]], mask: &[u32], masked: u16) {
    let masked = _mm256_set1_epi16(masked as i16);
    let bits = _mm256_setr_epi16(
        1,
        2,
        4,
        8,
        16,
        32,
        64,
        128,
        256,
        512,
        1024,
        2048,
        4096,
        8192,
        16384,
        i16::MIN,
    );
    for (block, &word) in blocks.iter_mut().zip(mask) {
        for (lanes, shift) in block.as_chunks_mut::<16>().0.iter_mut().zip([0, 16]) {
            let own_bit = _mm256_and_si256(_mm256_set1_epi16((word >> shift) as i16), bits);
            let allowed = _mm256_cmpeq_epi16(own_bit, bits);
            let lanes = lanes.as_mut_ptr().cast();
            // SAFETY: `lanes` is exactly one vector, and neither access needs alignment.
            unsafe {
                let logits = _mm256_loadu_si256(lanes);
                _mm256_storeu_si256(lanes, _mm256_blendv_epi8(masked, logits, allowed));
            }
        }
    }
}

//! Plain loops that the compiler vectorises for whatever instructions their caller may use.

use super::level::Logit;

#[inline(always)]
pub(super) fn combine(row: &mut [u32], other: &[u32], operation: impl Fn(u32, u32) -> u32) {
    for (word, &other) in row.iter_mut().zip(other) {
        *word = operation(*word, other);
    }
}

/// For each byte of a mask, eight lanes of all ones or all zeros. Given a test of each bit instead,
/// the compiler emits a branch per logit, which is 40 times slower on a mixed mask.
static LANES: [[i16; 8]; 256] = {
    let mut lanes = [[0; 8]; 256];
    let mut index = 0;
    while index < 256 * 8 {
        lanes[index / 8][index % 8] = -(((index / 8) >> (index % 8) & 1) as i16);
        index += 1;
    }
    lanes
};

#[inline(always)]
pub(super) fn mask_blocks<T: Logit>(blocks: &mut [[T; 32]], mask: &[u32], masked: T) {
    for (block, word) in blocks.iter_mut().zip(mask) {
        for (logits, byte) in block.as_chunks_mut::<8>().0.iter_mut().zip(word.to_le_bytes()) {
            let lanes = LANES[usize::from(byte)];
            *logits = std::array::from_fn(|lane| logits[lane].blend(masked, lanes[lane]));
        }
    }
}

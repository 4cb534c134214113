//! Vector code, chosen at run time. The only `unsafe` in the library is here.

/// Sets in `row` every bit that is set in `other`.
pub(crate) fn or_into(row: &mut [u32], other: &[u32]) {
    row.iter_mut().zip(other).for_each(|(word, other)| *word |= other);
}

//! The byte-by-byte reader of one lexeme.

use crate::byte_set::ByteSet;

/// A deterministic reader with no dead ends: from every state it gives, a final one is reachable.
pub(crate) trait Scanner {
    type State: Copy;

    fn step(&self, state: Self::State, byte: u8) -> Option<Self::State>;

    /// Whether the lexeme may end here.
    fn is_final(&self, state: Self::State) -> bool;

    /// A superset of the bytes that `step` takes.
    fn next_bytes(&self, state: Self::State) -> ByteSet;
}

//! What a machine tells a token budget: a short way to end the output, and how long that can get.

use smallvec::SmallVec;

use crate::byte_set::ByteSet;

/// The longest completion, in bytes. A place whose way out is longer fits no budget.
pub(crate) const MAX_COMPLETION: usize = 1 << 18;

/// Stands for a named token among the bytes of a completion. No UTF-8 text holds it.
pub(super) const NAMED: u8 = 0xff;

/// Text and named tokens that end an output.
#[derive(Clone, Default)]
pub(crate) struct Completion {
    pub bytes: Vec<u8>,
    /// A completion of more bytes is of no use, so a writer stops there.
    pub limit: usize,
    /// Zero, unless fillers had to differ from the text so far, as keys and unique items must.
    /// Then it bounds the bytes that another text in the last string or number would add.
    pub leeway: u64,
    /// The bytes that are no token, which a writer avoids where it has the choice.
    pub lacking: ByteSet,
    /// The work that is left for this step, as `Limits::step_work` counts it. A writer stops at zero.
    pub work_left: u64,
    /// The token of each [`NAMED`] byte.
    pub(super) named: Vec<u32>,
    pub(super) stop_tokens: SmallVec<[u32; 4]>,
}

impl Completion {
    /// An empty one, for a text that is only measured.
    pub fn scratch(work_left: u64) -> Self {
        Self { limit: MAX_COMPLETION, work_left, ..Self::default() }
    }

    pub fn is_within_limit(&self) -> bool {
        self.bytes.len() <= self.limit
    }

    /// Appends one of `tokens` by its id, and a stop token only if there is no other.
    pub fn push_named(&mut self, mut tokens: impl Iterator<Item = u32> + Clone) {
        let token = tokens.clone().find(|token| !self.stop_tokens.contains(token));
        if let Some(token) = token.or_else(|| tokens.next()) {
            self.bytes.push(NAMED);
            self.named.push(token);
        }
    }

    /// Keeps the first `length` bytes, and the named tokens among them.
    pub fn truncate(&mut self, length: usize) {
        if !self.named.is_empty() {
            let dropped = self.bytes[length..].iter().filter(|&&byte| byte == NAMED).count();
            self.named.truncate(self.named.len() - dropped);
        }
        self.bytes.truncate(length);
    }
}

/// Now and after the next token, the completion has at most `base` bytes. Each further token adds
/// at most `per_token`.
#[derive(Clone, Copy, Default)]
pub(crate) struct Bound {
    pub base: u64,
    pub per_token: u64,
    /// A vocabulary that has these bytes as tokens spells every completion of the machine.
    pub bytes: ByteSet,
}

impl Bound {
    /// No promise. Every mask is then checked against the budget.
    pub const NONE: Self = Self { base: u64::MAX, per_token: u64::MAX, bytes: ByteSet::ALL };
}

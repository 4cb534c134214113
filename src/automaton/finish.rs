//! A short way to finish a text, in characters that vocabularies spell well.

use super::dfa::{Dfa, StateId};
use super::scanner::Scanner;
use super::spelling::{Pending, Spelling, push_plain};
use super::text::{Text, TextState, window_after};
use crate::byte_set::ByteSet;

/// Long runs of these are single tokens in most vocabularies, the longest runs first.
const FILLERS: [char; 5] = [' ', 'a', 'A', '-', '0'];

/// The most bytes that a character which was begun can lack: the rest of a surrogate pair.
const LONGEST_PENDING: u64 = 11;

/// What holds for all that [`Text::finish`] appends, from any state of one automaton.
#[derive(Clone, Copy)]
pub(crate) struct Finishes {
    /// The most bytes of a character, and the most characters past those that are due.
    width: u64,
    farthest: u64,
    /// A superset of the bytes.
    pub bytes: ByteSet,
}

impl Finishes {
    /// The most bytes, if at most `min` characters are due.
    pub fn longest(&self, min: u32) -> u64 {
        (u64::from(min) + self.farthest) * self.width + LONGEST_PENDING
    }
}

/// The character of a range that is shortest to spell, with a rank that is lower for such ones.
fn plainest(low: char, high: char) -> (usize, char) {
    let mut plain = (low.max('!')..=high).filter(|&c| c != '"' && c != '\\');
    match plain.next() {
        Some(c) => (c.len_utf8(), c),
        None if (low..=high).contains(&' ') => (1, ' '),
        None => (6, if (low..=high).contains(&'\n') { '\n' } else { low }),
    }
}

impl Text<'_> {
    /// Appends text that leads from `at` to a final state. It stops once `out` is past `limit`.
    pub fn finish(&self, at: TextState, limit: usize, out: &mut Vec<u8>) {
        let TextState { mut state, mut min, mut max, .. } = self.finish_char(at, out);
        while (min > 0 || !self.dfa.is_accepting(state)) && out.len() <= limit {
            let Some((c, next)) = self.next_filler(state, min, max) else { return };
            let padding =
                if next == state { min.saturating_sub(self.dfa.shortest(state)) } else { 1 };
            let count = (padding as usize).min(limit - out.len() + 1).max(1);
            let start = out.len();
            self.spell(c, out);
            let end = start + count * (out.len() - start);
            while out.len() < end {
                out.extend_from_within(start..start + (out.len() - start).min(end - out.len()));
            }
            (state, (min, max)) = (next, window_after(min, max, count as u32).unwrap_or_default());
        }
    }

    fn spell(&self, c: char, out: &mut Vec<u8>) {
        match self.spelling {
            Spelling::Raw => out.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes()),
            _ => push_plain(out, c),
        }
    }

    /// Appends the rest of a character that was begun, and gives the state after it.
    pub fn finish_char(&self, mut at: TextState, out: &mut Vec<u8>) -> TextState {
        while at.pending != Pending::None {
            let mut bytes = at.pending.next_bytes().iter();
            let Some((byte, next)) = bytes.find_map(|byte| Some((byte, self.step(at, byte)?)))
            else {
                break;
            };
            out.push(byte);
            at = next;
        }
        at
    }

    /// The character that leaves the fewest to come, and where it leads.
    fn next_filler(&self, state: StateId, min: u32, max: u32) -> Option<(char, StateId)> {
        let dfa = self.dfa;
        let least = min.max(dfa.shortest(state)) - 1;
        let (min, max) = window_after(min, max, 1)?;
        let left = |next| dfa.can_finish(next, min, max).then(|| min.max(dfa.shortest(next)));
        let fillers = FILLERS.iter().map(|&c| (c, dfa.step(state, c)));
        if let Some(filler) = fillers.clone().find(|&(_, next)| left(next) == Some(least)) {
            return Some(filler);
        }
        let fewest = dfa.edges(state).iter().filter_map(|edge| left(edge.target)).min()?;
        let mut best: Option<((usize, char), StateId)> = None;
        for ((low, high), class) in dfa.alphabet.ranges() {
            if best.is_some_and(|((width, _), _)| width <= low.len_utf8()) {
                break;
            }
            let next = dfa.next(state, class);
            if left(next) == Some(fewest) && best.is_none_or(|best| plainest(low, high) < best.0) {
                best = Some((plainest(low, high), next));
            }
        }
        best.map(|((_, c), next)| (c, next))
    }

    /// Takes time in the size of the automaton.
    pub fn finishes(&self) -> Finishes {
        let Dfa { alphabet, reach, .. } = &**self.dfa;
        let (mut widths, mut spelled) = (vec![usize::MAX; alphabet.class_count()], Vec::new());
        for ((low, high), class) in alphabet.ranges() {
            let (width, c) = plainest(low, high);
            widths[class as usize] = widths[class as usize].min(width);
            self.spell(c, &mut spelled);
        }
        // A class is of use only if some state takes it and no narrower one to the same place.
        let width_from = |state: StateId| {
            let edges = self.dfa.edges(state);
            let narrow = edges.iter().find(|edge| widths[edge.class as usize] == 1);
            let needed = edges.iter().filter(|edge| narrow.is_none_or(|n| n.target != edge.target));
            needed.map(|edge| widths[edge.class as usize]).max().unwrap_or(1)
        };
        let width = (1..reach.len() as StateId).map(width_from).max().unwrap_or(1);
        let farthest = reach.iter().skip(1).map(|reach| reach.shortest).max().unwrap_or(0);
        let bytes = ByteSet::PRINTABLE | spelled.into_iter().chain(0x80..0xc0).collect();
        Finishes { width: width as u64, farthest: farthest.into(), bytes }
    }
}

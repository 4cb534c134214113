//! Counts and lists the texts that an automaton accepts.

use super::dfa::{Dfa, Edge, StateId};
use super::text::UNBOUNDED;
use crate::limits::Fuel;
use crate::rows::Rows;

/// [`Dfa::words`] writes out no more characters than this in all.
const MOST_LISTED_CHARS: u64 = 1 << 24;

/// [`Dfa::count`] steps no more states than this once it is going round in cycles.
const MOST_COUNTING_STEPS: usize = 1 << 21;

impl Dfa {
    /// The number of accepted texts of `min..=max` characters, or `cap` if that is less.
    /// It is also `cap` if only counting texts of some hundred thousand characters could tell.
    pub fn count(&self, min: u32, max: u32, cap: u64, fuel: &mut Fuel) -> u64 {
        let state = self.start();
        if !self.can_finish(state, min, max) {
            return 0;
        }
        if max == UNBOUNDED && self.longest(state) == UNBOUNDED {
            return cap;
        }
        if !fuel.charge(self.alphabet.memory_bytes() / 16) {
            return cap;
        }
        let mut sizes = vec![0u64; self.class_count()];
        for ((low, high), class) in self.alphabet.ranges() {
            sizes[class as usize] += (low..=high).size_hint().0 as u64;
        }
        // The number of texts of `length` characters that lead to each state.
        let mut paths = vec![(state, 1u64)];
        let (mut length, mut total) = (0u32, 0u64);
        let mut landmark = (0, 0, paths.clone());
        let mut steps_in_cycles = 0;
        loop {
            if length as usize > self.state_count() {
                steps_in_cycles += paths.len();
                if steps_in_cycles > MOST_COUNTING_STEPS {
                    return cap;
                }
            }
            let sum = |is_counted: &dyn Fn(StateId) -> bool| {
                let counted = paths.iter().filter(|path| is_counted(path.0));
                counted.fold(total, |sum, path| sum.saturating_add(path.1))
            };
            if sum(&|state| self.can_finish(state, min.saturating_sub(length), max - length)) >= cap
            {
                return cap;
            }
            total = sum(&|state| length >= min && self.is_accepting(state));
            if length == max || paths.is_empty() {
                return total;
            }
            let edges: usize = paths.iter().map(|path| self.edges(path.0).len()).sum();
            if !fuel.charge(4 + 2 * edges) {
                return cap;
            }
            paths = self.extend_paths(&paths, &sizes, cap);
            length += 1;
            // Once the counts repeat, whole periods are skipped, so a huge bound costs nothing.
            let period = length - landmark.0;
            if paths == landmark.2 && (length <= min || landmark.0 >= min) {
                let periods = (if length <= min { min } else { max } - length) / period;
                length += periods * period;
                total = total.saturating_add((total - landmark.1).saturating_mul(periods.into()));
                landmark = (length, total, landmark.2);
            } else if length == min || period > landmark.0 - if length > min { min } else { 0 } {
                landmark = (length, total, paths.clone());
            }
        }
    }

    fn extend_paths(
        &self,
        paths: &[(StateId, u64)],
        sizes: &[u64],
        cap: u64,
    ) -> Vec<(StateId, u64)> {
        let mut next = Vec::new();
        for &(state, count) in paths {
            let ways = |edge: &Edge| count.saturating_mul(sizes[edge.class as usize]).min(cap);
            next.extend(self.edges(state).iter().map(|edge| (edge.target, ways(edge))));
        }
        next.sort_unstable();
        next.dedup_by(|later, kept| {
            if later.0 == kept.0 {
                kept.1 = kept.1.saturating_add(later.1).min(cap);
            }
            later.0 == kept.0
        });
        next
    }

    /// The accepted texts of `min..=max` characters in order, if there are at most `cap` and they
    /// do not run to many megabytes.
    pub fn words(&self, min: u32, max: u32, cap: u64, fuel: &mut Fuel) -> Option<Vec<String>> {
        let count = self.count(min, max, cap.saturating_add(1), fuel);
        if count > cap || count.saturating_mul(min.max(1).into()) > MOST_LISTED_CHARS {
            return None;
        }
        let ranges =
            Rows::group(self.class_count(), || self.alphabet.ranges().map(|(r, c)| (c, r)));
        let (mut words, mut text, mut listed) = (Vec::new(), Vec::new(), 0);
        let mut stack = Vec::from_iter((count > 0).then_some((self.start(), 0u32, None)));
        while let Some((state, length, last)) = stack.pop() {
            text.truncate(length.saturating_sub(1) as usize);
            text.extend(last);
            if length >= min && self.is_accepting(state) {
                words.push(text.iter().collect::<String>());
                listed += u64::from(length);
            }
            if listed + u64::from(length) > MOST_LISTED_CHARS
                || !fuel.charge(2 + self.edges(state).len())
            {
                return None;
            }
            let Some(most) = max.checked_sub(length + 1) else { continue };
            for &Edge { class, target } in self.edges(state) {
                if self.can_finish(target, min.saturating_sub(length + 1), most) {
                    let chars = ranges.row(class).iter().flat_map(|&(low, high)| low..=high);
                    stack.extend(chars.map(|c: char| (target, length + 1, Some(c))));
                }
            }
        }
        words.sort_unstable();
        Some(words)
    }
}

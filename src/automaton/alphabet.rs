//! Splits the characters into classes that an automaton need not tell apart.

use super::ranges::{CharRange, char_after, char_before};
use super::row_ids::RowIds;
use crate::error::CompileError;
use crate::limits::Fuel;
use crate::rows::Rows;

pub(crate) type Class = u32;

/// A partition of all characters. Classes are numbered in the order of their first characters.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Alphabet {
    /// The first character and the class of each run, in order from `\0`.
    runs: Vec<(char, Class)>,
    count: usize,
}

impl Alphabet {
    /// Numbers the runs' labels, which are below `labels`, as classes. Also gives each label's class.
    pub fn from_runs(mut runs: Vec<(char, u32)>, labels: usize) -> (Self, Vec<Class>) {
        let mut classes = vec![Class::MAX; labels];
        let mut count = 0;
        runs.dedup_by_key(|run| run.1);
        for (_, label) in &mut runs {
            let class = &mut classes[*label as usize];
            if *class == Class::MAX {
                *class = count;
                count += 1;
            }
            *label = *class;
        }
        (Self { runs, count: count as usize }, classes)
    }

    /// The coarsest alphabet in which each set is a union of classes, and each set's classes.
    /// A set's ranges are sorted and disjoint.
    pub fn from_sets(
        sets: &RowIds<CharRange>,
        fuel: &mut Fuel,
    ) -> Result<(Self, Rows<Class>), CompileError> {
        let ids = 0..sets.len() as u32;
        let mut ascii_starts = 1u128;
        let mut later_starts = Vec::new();
        for &(low, high) in ids.clone().flat_map(|set| sets.row(set)) {
            for start in [low, char_after(high).unwrap_or('\0')] {
                match 1u128.checked_shl(start as u32) {
                    Some(bit) => ascii_starts |= bit,
                    None => later_starts.push(start),
                }
            }
        }
        fuel.spend(2 * later_starts.len())?;
        later_starts.sort();
        later_starts.dedup();
        let mut runs = Vec::with_capacity(ascii_starts.count_ones() as usize + later_starts.len());
        let mut ascii_runs = [0u8; 128];
        while ascii_starts != 0 {
            let start = ascii_starts.trailing_zeros() as u8;
            ascii_runs[usize::from(start)] = runs.len() as u8;
            runs.push((char::from(start), 0));
            ascii_starts &= ascii_starts - 1;
        }
        runs.extend(later_starts.into_iter().map(|start| (start, 0)));

        // Each set moves the runs that it holds from their labels to fresh ones.
        let mut members = Rows::with_capacity(sets.len(), 4 * runs.len());
        let mut moved_to = Vec::with_capacity(4 * runs.len());
        moved_to.push(0);
        for set in ids.clone() {
            let (first_fresh, earlier) = (moved_to.len() as u32, members.items.len());
            for &(low, high) in sets.row(set) {
                let first = match ascii_runs.get(low as usize) {
                    Some(&run) => usize::from(run),
                    None => runs.partition_point(|run| run.0 < low),
                };
                for run in runs[first..].iter_mut().take_while(|run| run.0 <= high) {
                    if moved_to[run.1 as usize] < first_fresh {
                        moved_to[run.1 as usize] = moved_to.len() as u32;
                        moved_to.push(0);
                    }
                    run.1 = moved_to[run.1 as usize];
                }
                members.items.push((first as u32, high));
            }
            members.end_row();
            let reach = members.items[earlier..].iter().map(|&(first, high)| {
                if high.is_ascii() {
                    1
                } else {
                    runs[first as usize..].partition_point(|run| run.0 <= high)
                }
            });
            fuel.spend(4 + reach.sum::<usize>())?;
        }

        let (alphabet, label_classes) = Self::from_runs(runs.clone(), moved_to.len());
        let mut classes = Rows::with_capacity(sets.len(), 2 * runs.len());
        let mut last_set = vec![u32::MAX; alphabet.count];
        for set in ids {
            for &(first, high) in members.row(set) {
                for run in runs[first as usize..].iter().take_while(|run| run.0 <= high) {
                    let class = label_classes[run.1 as usize];
                    if std::mem::replace(&mut last_set[class as usize], set) != set {
                        classes.items.push(class);
                    }
                }
            }
            classes.end_row();
        }
        Ok((alphabet, classes))
    }

    /// The alphabet that refines both, and for each of its classes the two that hold it.
    pub fn join(&self, other: &Self) -> (Self, Vec<[Class; 2]>) {
        let mut starts: Vec<char> = self.runs.iter().chain(&other.runs).map(|run| run.0).collect();
        starts.sort();
        starts.dedup();
        let mut pairs = RowIds::with_capacity(self.count + other.count);
        let label = |start| (start, pairs.intern(&[self.class_of(start), other.class_of(start)]));
        let runs = starts.into_iter().map(label).collect();
        let parts = (0..pairs.len() as u32).map(|id| [pairs.row(id)[0], pairs.row(id)[1]]);
        (Self { runs, count: pairs.len() }, parts.collect())
    }

    /// Puts each class into the group that `groups` names. Groups are numbered by first use.
    pub fn merge(mut self, groups: &[Class], count: usize) -> Self {
        self.runs.iter_mut().for_each(|run| run.1 = groups[run.1 as usize]);
        self.runs.dedup_by_key(|run| run.1);
        Self { runs: self.runs, count }
    }

    pub fn class_count(&self) -> usize {
        self.count
    }

    #[inline]
    fn run_of(&self, code: u32) -> usize {
        self.runs.partition_point(|run| run.0 as u32 <= code) - 1
    }

    #[inline]
    pub fn class_of(&self, c: char) -> Class {
        self.runs[self.run_of(c as u32)].1
    }

    #[inline]
    pub fn classes_in(&self, low: u32, high: u32) -> impl Iterator<Item = Class> + '_ {
        let low = if (0xd800..0xe000).contains(&low) { 0xe000 } else { low };
        let runs = if low <= high { &self.runs[self.run_of(low)..] } else { &[] };
        runs.iter().take_while(move |run| run.0 as u32 <= high).map(|run| run.1)
    }

    /// Every run with its class, in order.
    pub fn ranges(&self) -> impl Iterator<Item = (CharRange, Class)> + '_ {
        self.runs.iter().enumerate().map(|(index, &(low, class))| {
            let high = self.runs.get(index + 1).and_then(|next| char_before(next.0));
            ((low, high.unwrap_or(char::MAX)), class)
        })
    }

    /// The class of each ASCII character. They come first, so each is below 128.
    pub fn ascii_table(&self) -> [u8; 128] {
        let mut table = [0; 128];
        for ((low, high), class) in self.ranges().take_while(|((low, _), _)| low.is_ascii()) {
            table[low as usize..=(high as usize).min(127)].fill(class as u8);
        }
        table
    }

    pub fn memory_bytes(&self) -> usize {
        self.runs.capacity() * size_of::<(char, Class)>()
    }
}

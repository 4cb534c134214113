//! The valid magnitudes of one sign, as intervals that can be compared with digits as they come.
//!
//! A reader does not keep the digits. It keeps their *rank* among the digits of the intervals'
//! ends, which together with a *scale*, the power of ten of the first digit, places the number.

use super::Decimal;

/// The most intervals of one sign, so that a rank fits 16 bits.
pub(super) const MOST_INTERVALS: usize = (u16::MAX / 2) as usize;

/// The ends whose digits start with those read so far, as a range of the sorted digit strings.
/// An empty range still tells which ones are smaller.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Rank {
    start: u16,
    end: u16,
}

impl Rank {
    /// Whether more digits cannot change it.
    #[inline]
    pub fn is_settled(self) -> bool {
        self.start == self.end
    }
}

/// A scale and a place among the sorted digit strings, in the order of the numbers.
type Key = i32;

#[inline]
fn key(scale: i32, place: u16) -> Key {
    scale << 16 | i32::from(place)
}

#[inline]
fn scale_of(key: Key) -> i32 {
    key >> 16
}

/// What digits, and all that start with them, can be at the greatest scale where they can be valid.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Meeting {
    Nothing,
    /// The end of an interval, which is always a valid number.
    End,
    /// Only numbers strictly inside an interval, at this scale.
    Inside(i32),
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Intervals {
    /// The first and last number of each interval, ascending.
    pub ends: Box<[[Decimal; 2]]>,
    keys: Box<[Key]>,
    /// The distinct digit strings of the ends in ascending order, as indexes of ends.
    order: Box<[u16]>,
}

impl Intervals {
    /// If the spelling alone keeps numbers from passing the first or the last end, that end is
    /// moved out of reach, so that it does not tell states apart.
    pub fn new(ends: Vec<[Decimal; 2]>, open_below: bool, open_above: bool) -> Self {
        let flat = ends.as_flattened();
        let near = u16::from(open_below)..(flat.len() as u16).saturating_sub(open_above.into());
        let digits = |index: u16| flat[usize::from(index)].digits();
        let mut order: Vec<u16> = near.clone().collect();
        order.sort_by_key(|&index| digits(index));
        order.dedup_by_key(|index| digits(*index));
        let keys = (0..).zip(flat).map(|(index, end)| {
            if !near.contains(&index) {
                return key(if index == 0 { i16::MIN } else { i16::MAX }.into(), 0);
            }
            let place = order.partition_point(|&other| digits(other) < end.digits());
            key(end.scale() as i32, place as u16)
        });
        Self { keys: keys.collect(), order: order.into(), ends: ends.into() }
    }

    pub fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    /// The rank of no digits.
    #[inline]
    pub fn root(&self) -> Rank {
        Rank { start: 0, end: self.order.len() as u16 }
    }

    #[inline]
    fn digits(&self, index: u16) -> &[u8] {
        self.ends.as_flattened()[usize::from(index)].digits()
    }

    /// Appends the ASCII `digit` to `length` digits.
    #[inline]
    pub fn push(&self, rank: Rank, length: usize, digit: u8) -> Rank {
        if rank.is_settled() {
            return rank;
        }
        let tied = &self.order[rank.start.into()..rank.end.into()];
        let next = |&index: &u16| *self.digits(index).get(length).unwrap_or(&b'0');
        let start = rank.start + tied.partition_point(|index| next(index) < digit) as u16;
        let end = rank.start + tied.partition_point(|index| next(index) <= digit) as u16;
        Rank { start, end }
    }

    /// The rank of `length` digits that no more will follow.
    #[inline]
    pub fn close(&self, Rank { start, end }: Rank, length: usize) -> Rank {
        let is_equal = start < end && self.digits(self.order[usize::from(start)]).len() <= length;
        Rank { start, end: start + u16::from(is_equal) }
    }

    /// Searches the scales from `high` down to `low`.
    #[inline]
    pub fn meet(&self, rank: Rank, low: i32, mut high: i32) -> Meeting {
        while low <= high {
            let before = self.keys.partition_point(|&end| end < key(high, rank.end));
            let Some(&nearest) = self.keys[..before].last() else { break };
            if nearest >= key(high, rank.start) {
                return Meeting::End;
            }
            if before % 2 == 1 {
                return Meeting::Inside(high);
            }
            high = scale_of(nearest).min(high - 1);
        }
        Meeting::Nothing
    }

    /// The least scale of an end that is at least `low`.
    #[inline]
    pub fn next_end(&self, low: i32) -> i32 {
        let index = self.keys.partition_point(|&end| scale_of(end) < low);
        self.keys.get(index).map_or(i32::MAX, |&end| scale_of(end))
    }

    pub fn memory_bytes(&self) -> usize {
        let digits: usize = self.ends.as_flattened().iter().map(|end| end.digits().len()).sum();
        size_of_val(&*self.ends) + size_of_val(&*self.keys) + size_of_val(&*self.order) + digits
    }
}

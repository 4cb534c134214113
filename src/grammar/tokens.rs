//! Sets of tokens that a grammar names by id.

use std::ops::Range;

/// Ranges of ids in ascending order, none empty and no two touching.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct TokenRanges(Vec<Range<u32>>);

impl FromIterator<Range<u32>> for TokenRanges {
    fn from_iter<I: IntoIterator<Item = Range<u32>>>(ranges: I) -> Self {
        let mut ranges: Vec<_> = ranges.into_iter().filter(|range| !range.is_empty()).collect();
        ranges.sort_unstable_by_key(|range| range.start);
        ranges.dedup_by(|next, kept| {
            let touches = next.start <= kept.end;
            if touches {
                kept.end = kept.end.max(next.end);
            }
            touches
        });
        Self(ranges)
    }
}

impl FromIterator<u32> for TokenRanges {
    fn from_iter<I: IntoIterator<Item = u32>>(tokens: I) -> Self {
        let mut ranges: Vec<Range<u32>> = Vec::new();
        for token in tokens {
            match ranges.last_mut() {
                Some(last) if last.end == token => last.end += 1,
                _ => ranges.push(token..token + 1),
            }
        }
        ranges.into_iter().collect()
    }
}

impl TokenRanges {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = u32> + Clone {
        self.0.iter().cloned().flatten()
    }

    pub fn contains(&self, token: u32) -> bool {
        let next = self.0.partition_point(|range| range.end <= token);
        self.0.get(next).is_some_and(|range| range.start <= token)
    }

    pub fn without(&self, other: &Self) -> Self {
        let outside = self.gaps().chain(other.0.iter().cloned());
        outside.collect::<Self>().gaps().collect()
    }

    pub fn within(&self, other: &Self) -> Self {
        self.without(&other.gaps().collect())
    }

    /// Sets the tokens' bits in a row of a mask that has room for them.
    pub fn add_to(&self, row: &mut [u32]) {
        for range in &self.0 {
            let (first, last) = (range.start as usize / 32, (range.end as usize - 1) / 32);
            let (head, tail) =
                (u32::MAX << (range.start % 32), u32::MAX >> (31 - (range.end - 1) % 32));
            if first == last {
                row[first] |= head & tail;
            } else {
                row[first] |= head;
                row[first + 1..last].fill(u32::MAX);
                row[last] |= tail;
            }
        }
    }

    pub fn memory_bytes(&self) -> usize {
        size_of_val(&self.0[..])
    }

    fn gaps(&self) -> impl Iterator<Item = Range<u32>> {
        let starts = std::iter::once(0).chain(self.0.iter().map(|range| range.end));
        let ends = self.0.iter().map(|range| range.start).chain([u32::MAX]);
        starts.zip(ends).map(|(start, end)| start..end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sets_agree_with_their_members() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let mut ranges = || -> Vec<Range<u32>> {
                (0..random.usize(..4)).map(|_| random.u32(..128)..random.u32(..=128)).collect()
            };
            let (a, b) = (ranges(), ranges());
            let has = |ranges: &[Range<u32>], token| ranges.iter().any(|r| r.contains(&token));
            let set = |ranges: &[Range<u32>]| ranges.iter().cloned().collect::<TokenRanges>();
            let (without, within) = (set(&a).without(&set(&b)), set(&a).within(&set(&b)));
            let mut row = [0; 4];
            without.add_to(&mut row);
            for token in 0..128 {
                assert_eq!(without.contains(token), has(&a, token) && !has(&b, token));
                assert_eq!(within.contains(token), has(&a, token) && has(&b, token));
                assert_eq!(
                    row[token as usize / 32] >> (token % 32) & 1 == 1,
                    without.contains(token)
                );
            }
        }
    }
}

//! Numbers distinct slices in the order in which they are first seen.

use std::hash::{BuildHasher, Hash};

use hashbrown::{DefaultHashBuilder, HashTable, hash_table::Entry};

use crate::rows::Rows;

pub(super) struct RowIds<T> {
    rows: Rows<T>,
    /// The low half of each row's hash, so that growing reads no row, and the row's id.
    table: HashTable<(u32, u32)>,
    hasher: DefaultHashBuilder,
}

impl<T: Copy + Eq + Hash> RowIds<T> {
    pub fn with_capacity(rows: usize) -> Self {
        Self {
            rows: Rows::with_capacity(rows, 4 * rows),
            table: HashTable::with_capacity(rows),
            hasher: DefaultHashBuilder::default(),
        }
    }

    /// The id of `row`. It equals the earlier [`len`](Self::len) if the row is new.
    #[inline]
    pub fn intern(&mut self, row: &[T]) -> u32 {
        let widen = |hash: u32| u64::from(hash) << 32 | u64::from(hash);
        let hash = self.hasher.hash_one(row) as u32;
        let is_same = |&(other, id): &(u32, u32)| other == hash && self.rows.row(id) == row;
        match self.table.entry(widen(hash), is_same, |&(hash, _)| widen(hash)) {
            Entry::Occupied(entry) => entry.get().1,
            Entry::Vacant(entry) => {
                let id = self.rows.len() as u32;
                entry.insert((hash, id));
                self.rows.items.extend_from_slice(row);
                self.rows.end_row();
                id
            }
        }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    #[inline]
    pub fn row(&self, id: u32) -> &[T] {
        self.rows.row(id)
    }
}

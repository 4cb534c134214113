//! Numbers distinct slices in the order in which they are first seen.

use std::hash::{BuildHasher, Hash};

use hashbrown::{DefaultHashBuilder, HashTable, hash_table::Entry};

/// Slices laid end to end in one allocation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Rows<T> {
    pub items: Vec<T>,
    /// Row `i` is `items[bounds[i]..bounds[i + 1]]`.
    bounds: Vec<u32>,
}

impl<T: Copy> Rows<T> {
    pub fn with_capacity(rows: usize, items: usize) -> Self {
        let mut bounds = Vec::with_capacity(rows + 1);
        bounds.push(0);
        Self { items: Vec::with_capacity(items), bounds }
    }

    /// Sorts items into `rows` rows, keeping their order. `each` lists them, and is called twice.
    pub fn group<I: Iterator<Item = (u32, T)>>(rows: usize, each: impl Fn() -> I) -> Self
    where
        T: Default,
    {
        let mut bounds = vec![0u32; rows + 2];
        each().for_each(|(row, _)| bounds[row as usize + 2] += 1);
        for row in 2..bounds.len() {
            bounds[row] += bounds[row - 1];
        }
        let mut items = vec![T::default(); bounds[rows + 1] as usize];
        each().for_each(|(row, item)| {
            let end = &mut bounds[row as usize + 1];
            items[*end as usize] = item;
            *end += 1;
        });
        bounds.pop();
        Self { items, bounds }
    }

    /// Makes a row of the items pushed since the last one.
    #[inline]
    pub fn end_row(&mut self) {
        self.bounds.push(self.items.len() as u32);
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.bounds.len() - 1
    }

    #[inline]
    pub fn row(&self, row: u32) -> &[T] {
        &self.items[self.bounds[row as usize] as usize..self.bounds[row as usize + 1] as usize]
    }

    pub fn memory_bytes(&self) -> usize {
        self.items.capacity() * size_of::<T>() + self.bounds.capacity() * size_of::<u32>()
    }
}

pub(super) struct Interner<T> {
    rows: Rows<T>,
    /// The low half of each row's hash, so that growing reads no row, and the row's id.
    table: HashTable<(u32, u32)>,
    hasher: DefaultHashBuilder,
}

impl<T: Copy + Eq + Hash> Interner<T> {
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

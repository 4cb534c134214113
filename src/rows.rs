//! Lists of lists, in two allocations.

/// Slices laid end to end in one allocation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Rows<T> {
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

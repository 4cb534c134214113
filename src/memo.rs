//! A bounded map of results that are costly to make, shared by threads.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::hash::{BuildHasher, Hash};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use hashbrown::{DefaultHashBuilder, HashTable};

/// The bookkeeping cost of one entry.
const SLOT_BYTES: usize = 256;

struct Entry<K, V> {
    /// Keys are whole texts and automata, so each is hashed once.
    hash: u64,
    key: K,
    /// Locked while the value is being made, so that threads which want it too wait for it.
    value: Mutex<Option<V>>,
}

struct Slot<K, V> {
    entry: Arc<Entry<K, V>>,
    was_used: bool,
}

struct Table<K, V> {
    slots: HashTable<Slot<K, V>>,
    /// The entries that have a value, with their bytes, oldest first. One that was used since its
    /// last turn goes to the back instead of out.
    queue: VecDeque<(Arc<Entry<K, V>>, usize)>,
    bytes: usize,
}

pub(crate) struct Memo<K, V> {
    budget: usize,
    hasher: DefaultHashBuilder,
    table: Mutex<Table<K, V>>,
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<K: Eq + Hash, V: Clone> Memo<K, V> {
    pub fn new(budget: usize) -> Self {
        let table = Table { slots: HashTable::new(), queue: VecDeque::new(), bytes: 0 };
        Self { budget, hasher: DefaultHashBuilder::default(), table: Mutex::new(table) }
    }

    /// `make` gives the value and the heap bytes of key and value. An error is not kept.
    pub fn get_or_make<E>(
        &self,
        key: K,
        make: impl FnOnce(&K) -> Result<(V, usize), E>,
    ) -> Result<V, E> {
        let hash = self.hasher.hash_one(&key);
        let entry = lock(&self.table).entry(hash, key);
        let mut value = lock(&entry.value);
        if let Some(value) = &*value {
            return Ok(value.clone());
        }
        let made = make(&entry.key);
        let table = &mut *lock(&self.table);
        // An earlier failure may have removed the slot.
        match (&made, table.slots.find_entry(hash, |slot| Arc::ptr_eq(&slot.entry, &entry))) {
            (Ok((_, bytes)), Ok(_)) => {
                table.bytes += SLOT_BYTES + bytes;
                table.queue.push_back((entry.clone(), SLOT_BYTES + bytes));
                table.shrink_to(self.budget);
            }
            (Err(_), Ok(slot)) => _ = slot.remove(),
            (_, Err(_)) => {}
        }
        Ok(value.insert(made?.0).clone())
    }

    /// The same, where making cannot fail.
    pub fn get_or_insert(&self, key: K, make: impl FnOnce(&K) -> (V, usize)) -> V {
        let Ok(value) = self.get_or_make(key, |key| Ok::<_, Infallible>(make(key)));
        value
    }

    pub fn memory_bytes(&self) -> usize {
        lock(&self.table).bytes
    }
}

impl<K: Eq, V> Table<K, V> {
    fn entry(&mut self, hash: u64, key: K) -> Arc<Entry<K, V>> {
        let is_same = |slot: &Slot<K, V>| slot.entry.hash == hash && slot.entry.key == key;
        if let Some(slot) = self.slots.find_mut(hash, is_same) {
            slot.was_used = true;
            return slot.entry.clone();
        }
        let entry = Arc::new(Entry { hash, key, value: Mutex::new(None) });
        let slot = Slot { entry: entry.clone(), was_used: false };
        self.slots.insert_unique(hash, slot, |slot| slot.entry.hash);
        entry
    }

    fn shrink_to(&mut self, budget: usize) {
        while self.bytes > budget
            && let Some((entry, bytes)) = self.queue.pop_front()
            && let Ok(mut slot) =
                self.slots.find_entry(entry.hash, |slot| Arc::ptr_eq(&slot.entry, &entry))
        {
            if std::mem::take(&mut slot.get_mut().was_used) {
                self.queue.push_back((entry, bytes));
            } else {
                self.bytes -= bytes;
                slot.remove();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    use super::*;

    #[test]
    fn threads_share_one_result() {
        let (memo, made) = (Memo::new(1 << 20), AtomicUsize::new(0));
        std::thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| {
                    let make = |_: &u32| Ok::<_, ()>((made.fetch_add(1, Relaxed), 0));
                    assert_eq!(memo.get_or_make(7, make), Ok(0));
                });
            }
        });
    }

    #[test]
    fn keeps_to_its_budget_and_keeps_what_is_used() {
        let memo = Memo::new(10 * SLOT_BYTES);
        for key in 1..1000 {
            assert_eq!(memo.get_or_make(0, |_| Ok::<_, ()>((key, 0))), Ok(1));
            assert_eq!(memo.get_or_make(key, |_| Err(())), Err(()));
            assert_eq!(memo.get_or_make(key, |_| Ok::<_, ()>((key, 0))), Ok(key));
            assert!(memo.memory_bytes() <= 10 * SLOT_BYTES);
        }
    }
}

//! A bounded map of results that are costly to make, shared by threads.

use std::collections::VecDeque;
use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use hashbrown::HashMap;

/// The bookkeeping cost of one entry.
const SLOT_BYTES: usize = 256;

struct Slot<V> {
    /// Locked while the value is being made, so that threads which want it too wait for it.
    value: Arc<Mutex<Option<V>>>,
    bytes: usize,
    was_used: bool,
}

struct Table<K, V> {
    slots: HashMap<Arc<K>, Slot<V>>,
    /// Oldest first. A key that was used since its last turn goes to the back instead of out.
    queue: VecDeque<Arc<K>>,
    bytes: usize,
}

pub(crate) struct Memo<K, V> {
    budget: usize,
    table: Mutex<Table<K, V>>,
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<K: Eq + Hash, V: Clone> Memo<K, V> {
    pub fn new(budget: usize) -> Self {
        let table = Table { slots: HashMap::new(), queue: VecDeque::new(), bytes: 0 };
        Self { budget, table: Mutex::new(table) }
    }

    /// `make` gives the value and the heap bytes of key and value. An error is not kept.
    pub fn get_or_make<E>(
        &self,
        key: K,
        make: impl FnOnce(&K) -> Result<(V, usize), E>,
    ) -> Result<V, E> {
        let key = Arc::new(key);
        let cell = {
            let mut table = lock(&self.table);
            let slot = table.slots.entry(key.clone()).and_modify(|slot| slot.was_used = true);
            slot.or_insert_with(|| Slot { value: Arc::default(), bytes: 0, was_used: false })
                .value
                .clone()
        };
        let mut value = lock(&cell);
        if let Some(value) = &*value {
            return Ok(value.clone());
        }
        let made = make(&key);
        let table = &mut *lock(&self.table);
        // An earlier failure has removed the slot if it is not ours.
        let slot = table.slots.get_mut(&key).filter(|slot| Arc::ptr_eq(&slot.value, &cell));
        match (&made, slot) {
            (Ok((_, bytes)), Some(slot)) => {
                slot.bytes = SLOT_BYTES + bytes;
                table.bytes += slot.bytes;
                table.queue.push_back(key);
                table.shrink_to(self.budget);
            }
            (Err(_), Some(_)) => drop(table.slots.remove(&key)),
            (_, None) => {}
        }
        Ok(value.insert(made?.0).clone())
    }

    pub fn memory_bytes(&self) -> usize {
        lock(&self.table).bytes
    }
}

impl<K: Eq + Hash, V> Table<K, V> {
    fn shrink_to(&mut self, budget: usize) {
        while self.bytes > budget
            && let Some(key) = self.queue.pop_front()
            && let Some(slot) = self.slots.get_mut(&key)
        {
            if std::mem::take(&mut slot.was_used) {
                self.queue.push_back(key);
            } else {
                self.bytes -= slot.bytes;
                self.slots.remove(&key);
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

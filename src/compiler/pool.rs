//! The compiler's own threads.

use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::memo::lock;

/// Some tens of microseconds.
const MAX_SPINS: u32 = 2000;

pub(super) struct Pool {
    /// The threads beside the caller's.
    helpers: usize,
    /// With the id of the process that started it: threads do not survive a `fork`.
    started: Mutex<Option<(u32, Arc<ThreadPool>)>>,
}

impl Pool {
    pub fn new(threads: Option<usize>) -> Self {
        let cores = || std::thread::available_parallelism().map_or(1, NonZero::get);
        Self { helpers: threads.unwrap_or_else(cores).saturating_sub(1), started: Mutex::new(None) }
    }

    /// Runs `work` on every item. The caller starts at once, and helpers join in as they wake.
    pub fn for_each<I>(&self, items: I, work: impl Fn(I::Item) + Sync)
    where
        I: ExactSizeIterator + Send,
    {
        let helpers = self.helpers.min(items.len().saturating_sub(1));
        let Some(threads) = (helpers > 0).then(|| self.threads()).flatten() else {
            return items.for_each(work);
        };
        let (items, finished) = (Mutex::new(items), AtomicUsize::new(0));
        let drain = || std::iter::from_fn(|| lock(&items).next()).for_each(&work);
        threads.in_place_scope(|scope| {
            for _ in 0..helpers {
                scope.spawn(|_| {
                    drain();
                    finished.fetch_add(1, Ordering::Relaxed);
                });
            }
            drain();
            // The helpers are on their last item, which is over sooner than a sleep would be.
            for _ in (0..MAX_SPINS).take_while(|_| finished.load(Ordering::Relaxed) < helpers) {
                std::hint::spin_loop();
            }
        });
    }

    /// `None` if the system gives no threads.
    fn threads(&self) -> Option<Arc<ThreadPool>> {
        let process = std::process::id();
        let mut started = lock(&self.started);
        forget_if_inherited(&mut started, process);
        if started.is_none() {
            let builder =
                ThreadPoolBuilder::new().thread_name(|index| format!("maskwright-{index}"));
            *started = Some((process, Arc::new(builder.num_threads(self.helpers).build().ok()?)));
        }
        started.as_ref().map(|(_, threads)| threads.clone())
    }
}

/// Dropping a parent's pool would take locks that its threads may have held at the `fork`.
fn forget_if_inherited(started: &mut Option<(u32, Arc<ThreadPool>)>, process: u32) {
    std::mem::forget(started.take_if(|(owner, _)| *owner != process));
}

impl Drop for Pool {
    fn drop(&mut self) {
        forget_if_inherited(&mut lock(&self.started), std::process::id());
    }
}

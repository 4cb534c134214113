//! The compiler's own threads.

use std::collections::VecDeque;
use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::memo::lock;

/// Some tens of microseconds.
const MAX_SPINS: u32 = 2000;
/// Waking a thread is slow beside a batch, and speculative decoding fills several in a row.
const LINGER: Duration = Duration::from_micros(250);

/// Aligned so that no two share a cache line.
#[repr(align(128))]
struct Share<T>(Mutex<VecDeque<T>>);

pub(super) struct Pool {
    /// The threads beside the caller's.
    helpers: usize,
    /// Counts the times that helpers were asked for.
    rounds: Arc<AtomicUsize>,
    /// With the id of the process that started it: threads do not survive a `fork`.
    started: Mutex<Option<(u32, Arc<ThreadPool>)>>,
}

impl Pool {
    pub fn new(threads: Option<usize>) -> Self {
        let cores = || std::thread::available_parallelism().map_or(1, NonZero::get);
        let helpers = threads.unwrap_or_else(cores).saturating_sub(1);
        Self { helpers, rounds: Arc::default(), started: Mutex::new(None) }
    }

    /// Runs `work` on every item. The caller starts at once, and helpers join in as they wake.
    ///
    /// Each thread has a share of neighbouring items, and takes from the end of another's once it
    /// is done. So the same core gets much the same sequences at every step.
    pub fn for_each<I>(&self, items: I, work: impl Fn(I::Item) + Sync)
    where
        I: ExactSizeIterator<Item: Send>,
    {
        let helpers = self.helpers.min(items.len().saturating_sub(1));
        let Some(threads) = (helpers > 0).then(|| self.threads()).flatten() else {
            return items.for_each(work);
        };
        let (size, mut items) = (items.len().div_ceil(helpers + 1), items);
        let share = |_| Share(Mutex::new(items.by_ref().take(size).collect()));
        let shares: Vec<Share<I::Item>> = (0..=helpers).map(share).collect();
        let drain = |own: usize| {
            std::iter::from_fn(|| lock(&shares[own].0).pop_front()).for_each(&work);
            for other in shares[own..].iter().chain(&shares[..own]) {
                std::iter::from_fn(|| lock(&other.0).pop_back()).for_each(&work);
            }
        };
        let finished = AtomicUsize::new(0);
        let round = self.rounds.fetch_add(1, Ordering::Relaxed).wrapping_add(1);
        threads.in_place_scope(|scope| {
            for _ in 0..helpers {
                scope.spawn(|_| {
                    drain(1 + threads.current_thread_index().unwrap_or(0) % helpers);
                    let rounds = self.rounds.clone();
                    threads.spawn(move || linger(&rounds, round));
                    finished.fetch_add(1, Ordering::Relaxed);
                });
            }
            drain(0);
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

/// Keeps a helper awake for a moment, or until the round after `round`.
fn linger(rounds: &AtomicUsize, round: usize) {
    let start = Instant::now();
    while rounds.load(Ordering::Relaxed) == round && start.elapsed() < LINGER {
        std::thread::yield_now();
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

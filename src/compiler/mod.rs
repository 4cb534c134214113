//! The public compiler, its grammars and their matchers.

mod arguments;
mod budgeted;
mod grammar;
mod grammars;
mod json_schema;
mod matcher;
mod pool;
mod sequence;
mod tool_calls;

use std::borrow::BorrowMut;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use smallvec::SmallVec;

use self::arguments::ArgumentCache;
use self::grammar::Compiled;
pub use self::grammar::Grammar;
pub use self::json_schema::JsonOptions;
pub use self::matcher::{Matcher, MatcherOptions};
use self::pool::Pool;
pub use self::tool_calls::ToolOptions;
use crate::error::{CompileError, MatchError};
use crate::interner::Interner;
pub use crate::json::KeyOrder;
use crate::limits::{Cancel, Fuel, Limits};
use crate::mask::budget::BudgetCache;
use crate::mask::cache::MaskCache;
use crate::memo::{Memo, lock};
use crate::vocab::Vocabulary;

/// The settings of a [`Compiler`].
#[derive(Clone, Debug)]
pub struct CompilerOptions {
    /// The threads for batches and [`Grammar::prepare`], the caller's included. `None` takes one
    /// for each core. They start at first use, and stay awake for 250 µs after each.
    pub threads: Option<usize>,
    /// The bound on all caches together. The default is 256 MiB.
    pub cache_bytes: usize,
    /// The bounds on input and work.
    pub limits: Limits,
}

impl Default for CompilerOptions {
    fn default() -> Self {
        Self { threads: None, cache_bytes: 256 << 20, limits: Limits::default() }
    }
}

/// How a compiler's caches are doing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CacheStats {
    /// Lexeme masks that were asked for, by matchers that have been dropped.
    pub mask_lookups: u64,
    /// Lexeme masks that had to be built.
    pub mask_misses: u64,
    /// Schemas of tools and tags that were not in the cache, and had to be compiled.
    pub tool_compiles: u64,
    /// The memory that all caches hold.
    pub bytes: usize,
}

/// Compiles constraints for one vocabulary, and owns every cache. Clones share both.
#[derive(Clone)]
pub struct Compiler(Arc<Shared>, Option<Cancel>);

struct Shared {
    limits: Limits,
    masks: MaskCache,
    budgets: Arc<BudgetCache>,
    interner: Interner,
    /// Refusals are kept too, so that threads share them and a retry costs nothing.
    grammars: Memo<Source, Result<Arc<Compiled>, CompileError>>,
    arguments: ArgumentCache,
    pool: Pool,
    mask_lookups: AtomicU64,
}

/// All that a compiled grammar depends on.
#[derive(PartialEq, Eq, Hash)]
struct Source {
    /// The name of the method that compiles it.
    kind: &'static str,
    text: Arc<str>,
    /// The options, in any form that tells them apart.
    options: Vec<u8>,
}

/// A batch up to this size is done before a thread wakes.
const SMALL_BATCH: usize = 24;
/// The rows that a thread takes from a larger one at once.
const BATCH_CHUNK: usize = 4;

impl Compiler {
    /// A compiler with the default options.
    pub fn new(vocabulary: Vocabulary) -> Self {
        Self::with_options(vocabulary, CompilerOptions::default())
    }

    /// A compiler with the given options.
    pub fn with_options(vocabulary: Vocabulary, options: CompilerOptions) -> Self {
        let eighth = options.cache_bytes / 8;
        let shared = Shared {
            budgets: Arc::new(BudgetCache::new(
                vocabulary.clone(),
                eighth,
                options.limits.step_work,
            )),
            limits: options.limits,
            masks: MaskCache::new(vocabulary, 5 * eighth),
            interner: Interner::new(eighth),
            grammars: Memo::new(eighth / 2),
            arguments: ArgumentCache::new(eighth / 2),
            pool: Pool::new(options.threads),
            mask_lookups: AtomicU64::new(0),
        };
        Self(Arc::new(shared), None)
    }

    /// The same compiler, caches and all, whose compiles fail soon after `cancel` is set.
    ///
    /// ```
    /// # use maskwright::{Cancel, Compiler, ErrorKind, Vocabulary};
    /// # let compiler = Compiler::new(Vocabulary::new(["a"], &Default::default())?);
    /// let cancel = Cancel::default();
    /// let stoppable = compiler.with_cancel(cancel.clone());
    /// cancel.cancel(); // on any thread
    /// assert_eq!(stoppable.regex("a+").unwrap_err().kind(), ErrorKind::Cancelled);
    /// assert!(compiler.regex("a+").is_ok());
    /// # Ok::<(), maskwright::VocabularyError>(())
    /// ```
    pub fn with_cancel(&self, cancel: Cancel) -> Self {
        Self(self.0.clone(), Some(cancel))
    }

    /// The vocabulary that masks are made for.
    pub fn vocabulary(&self) -> &Vocabulary {
        &self.0.masks.vocabulary
    }

    /// Fills one row of `mask` for each matcher, in parallel. Rows are
    /// [`Vocabulary::mask_words`] long. Every row is written; the error is the first row's to fail.
    pub fn fill_masks<M: BorrowMut<Matcher> + Send>(
        &self,
        matchers: &mut [M],
        mask: &mut [u32],
    ) -> Result<(), MatchError> {
        let words = self.vocabulary().mask_words();
        if mask.len() < words * matchers.len() {
            return Err(MatchError::ShortBuffer {
                needed: words * matchers.len(),
                given: mask.len(),
            });
        }
        self.fill_rows(matchers.iter_mut().map(M::borrow_mut).zip(mask.chunks_mut(words)))
    }

    /// Like [`fill_masks`](Self::fill_masks), for rows that are padded or lie apart, as when only
    /// some sequences of a batch are constrained.
    pub fn fill_rows<'a>(
        &self,
        rows: impl IntoIterator<Item = (&'a mut Matcher, &'a mut [u32])>,
    ) -> Result<(), MatchError> {
        let mut rows: SmallVec<[_; SMALL_BATCH]> = rows.into_iter().collect();
        let chunk = if rows.len() <= SMALL_BATCH { SMALL_BATCH } else { BATCH_CHUNK };
        let failures = Mutex::new(Vec::new());
        self.0.pool.for_each(rows.chunks_mut(chunk).enumerate(), |(index, rows)| {
            for (matcher, row) in rows {
                if let Err(error) = matcher.fill_mask(row) {
                    lock(&failures).push((index, error));
                }
            }
        });
        let first = lock(&failures).drain(..).min_by_key(|failure| failure.0);
        first.map_or(Ok(()), |(_, error)| Err(error))
    }

    /// Counts and sizes of the caches.
    pub fn cache_stats(&self) -> CacheStats {
        let Shared { masks, budgets, interner, grammars, arguments, mask_lookups, .. } = &*self.0;
        CacheStats {
            mask_lookups: mask_lookups.load(Relaxed),
            mask_misses: masks.misses(),
            tool_compiles: arguments.compiles(),
            bytes: masks.memory_bytes()
                + budgets.memory_bytes()
                + interner.memory_bytes()
                + grammars.memory_bytes()
                + arguments.memory_bytes(),
        }
    }

    /// The work that one compile may do.
    fn fuel(&self) -> Fuel {
        Fuel::new(&self.0.limits, self.1.clone())
    }

    /// The grammar of `text` from the cache, or else from `compile`.
    fn cached(
        &self,
        kind: &'static str,
        text: &str,
        options: Vec<u8>,
        compile: impl FnOnce(&Arc<str>) -> Result<Compiled, CompileError>,
    ) -> Result<Grammar, CompileError> {
        self.0.limits.check_source(text)?;
        let source = Source { kind, text: text.into(), options };
        let compiled = self.0.grammars.get_or_make(source, |source| {
            let outcome = compile(&source.text);
            let bytes = match &outcome {
                Ok(compiled) => compiled.memory_bytes(),
                Err(error) if self.1.as_ref().is_some_and(Cancel::is_cancelled) => {
                    return Err(error.clone());
                }
                Err(error) => size_of_val(error.faults()) + 2 * error.to_string().len(),
            };
            Ok((outcome.map(Arc::new), bytes + source.text.len() + source.options.len()))
        })??;
        Ok(Grammar { compiled, compiler: self.clone() })
    }
}

impl std::fmt::Debug for Compiler {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Compiler").field("caches", &self.cache_stats()).finish_non_exhaustive()
    }
}

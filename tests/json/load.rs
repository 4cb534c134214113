//! One compiler under many threads.

use std::hash::{BuildHasher, RandomState};

use maskwright::{Compiler, CompilerOptions, Vocabulary};

use crate::support::*;

fn with_cache(vocabulary: &Vocabulary, cache_bytes: usize) -> Compiler {
    Compiler::with_options(
        vocabulary.clone(),
        CompilerOptions { cache_bytes, ..Default::default() },
    )
}

/// A hash of every mask along the case's first text.
fn replay(compiler: &Compiler, case: &Case, hasher: &RandomState) -> Vec<u64> {
    let Some((text, grammar)) =
        case.accept.first().zip(compiler.json_schema(&case.schema, &any_order()).ok())
    else {
        return Vec::new();
    };
    let mut matcher = grammar.matcher();
    let tokens = compiler.vocabulary().tokenize(text.as_bytes()).unwrap();
    let masks = tokens.into_iter().take(200).map_while(|token| {
        let hash = hasher.hash_one(
            mask(&mut matcher).iter().fold(0u32, |sum, word| sum.wrapping_mul(31) ^ word),
        );
        matcher.accept(token).unwrap().then_some(hash)
    });
    masks.collect()
}

/// Pairs of threads take the same cases, so that they race for the same entries.
fn eight_threads_match_one(vocabulary: &Vocabulary, cases: &[Case], cache_bytes: usize) {
    let (hasher, alone, shared) = (
        RandomState::new(),
        Compiler::new(vocabulary.clone()),
        with_cache(vocabulary, cache_bytes),
    );
    let expected: Vec<_> = cases.iter().map(|case| replay(&alone, case, &hasher)).collect();
    std::thread::scope(|scope| {
        for thread in 0..8 {
            let (mut share, shared, hasher) =
                (cases.iter().zip(&expected).skip(thread / 2).step_by(4), &shared, &hasher);
            scope.spawn(move || {
                assert!(share.all(|(case, expected)| replay(shared, case, hasher) == *expected))
            });
        }
    });
    assert!(
        shared.cache_stats().mask_misses > alone.cache_stats().mask_misses,
        "nothing was evicted"
    );
}

#[test]
fn threads_share_a_tiny_cache() {
    eight_threads_match_one(&REAL, &hard_cases(), 1 << 20);
}

#[test]
#[ignore = "needs MASKWRIGHT_DATA"]
fn threads_share_a_tiny_cache_over_the_corpus() {
    eight_threads_match_one(&REAL, &public_cases("maskbench.jsonl.gz"), 8 << 20);
}

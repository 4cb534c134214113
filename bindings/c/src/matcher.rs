//! Matchers and masks.

use std::mem::MaybeUninit;

use maskwright::{Matcher, MatcherOptions};

use crate::arguments::{array, array_mut, give, mw_bytes, optional_array, required};
use crate::compiler::mw_compiler;
use crate::error::{Failure, guarded, mw_error, release};
use crate::grammar::mw_grammar;

/// Follows one sequence through a grammar, on one thread at a time. A call that fails or refuses
/// changes nothing.
pub struct mw_matcher {
    pub matcher: Matcher,
    /// What mw_matcher_forced_bytes last gave.
    forced: Vec<u8>,
}

fn boxed(matcher: Matcher) -> Box<mw_matcher> {
    Box::new(mw_matcher { matcher, forced: Vec::new() })
}

fn inner(matcher: Option<&mut mw_matcher>) -> Result<&mut Matcher, Failure> {
    Ok(&mut required(matcher, "matcher")?.matcher)
}

/// All zeros, or NULL, is the default.
#[repr(C)]
pub struct mw_matcher_options {
    /// Unless NULL, the tokens that end this sequence, in place of the vocabulary's.
    pub stop_tokens: *const u32,
    pub stop_token_count: usize,
    /// Unless 0, every output is complete within this many tokens, the stop token included.
    pub max_tokens: usize,
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_grammar_matcher(
    grammar: Option<&mw_grammar>,
    options: Option<&mw_matcher_options>,
    matcher: Option<&mut MaybeUninit<Box<mw_matcher>>>,
) -> *mut mw_error {
    give(matcher, "matcher", || {
        let mut read = MatcherOptions::default();
        if let Some(options) = options {
            read.max_tokens = (options.max_tokens > 0).then_some(options.max_tokens);
            // SAFETY: by the header's contract, the pointers in the options are valid.
            read.stop_tokens = unsafe {
                optional_array(options.stop_tokens, options.stop_token_count, "stop_tokens")
            }?;
        }
        Ok(boxed(required(grammar, "grammar")?.0.matcher_with(&read)?))
    })
}

/// Writes the allowed tokens over all of `row`: token t is bit t & 31 of word t >> 5.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_matcher_fill_mask(
    matcher: Option<&mut mw_matcher>,
    row: *mut u32,
    words: usize,
) -> *mut mw_error {
    // SAFETY: by the header's contract, `row` has `words` words.
    guarded(|| Ok(inner(matcher)?.fill_mask(unsafe { array_mut(row, words, "row") }?)?))
}

/// Fills one row of `mask` for each matcher, in parallel. Rows have (size + 31) / 32 words and no
/// gaps; `words` counts all of them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_compiler_fill_masks(
    compiler: Option<&mw_compiler>,
    matchers: *const *mut mw_matcher,
    count: usize,
    mask: *mut u32,
    words: usize,
) -> *mut mw_error {
    guarded(|| {
        // SAFETY: by the header's contract, `matchers` has `count` pointers.
        let pointers = unsafe { array(matchers, count, "matchers") }?;
        let mut sorted = pointers.to_vec();
        sorted.sort_unstable();
        if sorted.windows(2).any(|pair| pair[0] == pair[1] && !pair[0].is_null()) {
            return Err(Failure::argument("`matchers` has one matcher twice"));
        }
        // SAFETY: each is null or a live matcher, and no two are the same.
        let matchers = pointers.iter().map(|pointer| inner(unsafe { pointer.as_mut() }));
        let mut matchers = matchers.collect::<Result<Vec<_>, _>>()?;
        // SAFETY: by the header's contract, `mask` has `words` words and overlaps nothing.
        let mask = unsafe { array_mut(mask, words, "mask") }?;
        Ok(required(compiler, "compiler")?.0.fill_masks(&mut matchers, mask)?)
    })
}

/// Sets to negative infinity the logit of every token that `row` does not allow.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_apply_mask(
    logits: *mut f32,
    count: usize,
    row: *const u32,
    words: usize,
) -> *mut mw_error {
    // SAFETY: by the header's contract, both arrays have their lengths and do not overlap.
    guarded(|| unsafe {
        let logits = array_mut(logits, count, "logits")?;
        Ok(maskwright::apply_mask(logits, array(row, words, "row")?)?)
    })
}

/// The same for IEEE half-precision logits.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_apply_mask_f16(
    logits: *mut u16,
    count: usize,
    row: *const u32,
    words: usize,
) -> *mut mw_error {
    // SAFETY: by the header's contract, both arrays have their lengths and do not overlap.
    guarded(|| unsafe {
        let logits = array_mut(logits, count, "logits")?;
        Ok(maskwright::apply_mask_f16(logits, array(row, words, "row")?)?)
    })
}

/// The same for bfloat16 logits.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_apply_mask_bf16(
    logits: *mut u16,
    count: usize,
    row: *const u32,
    words: usize,
) -> *mut mw_error {
    // SAFETY: by the header's contract, both arrays have their lengths and do not overlap.
    guarded(|| unsafe {
        let logits = array_mut(logits, count, "logits")?;
        Ok(maskwright::apply_mask_bf16(logits, array(row, words, "row")?)?)
    })
}

/// Takes the next token. Gives false, and changes nothing, if it is not allowed.
#[unsafe(no_mangle)]
pub extern "C" fn mw_matcher_accept(
    matcher: Option<&mut mw_matcher>,
    token: u32,
    accepted: Option<&mut MaybeUninit<bool>>,
) -> *mut mw_error {
    give(accepted, "accepted", || Ok(inner(matcher)?.accept(token)?))
}

/// Whether mw_matcher_accept would take the token. Much cheaper than a mask.
#[unsafe(no_mangle)]
pub extern "C" fn mw_matcher_allows(
    matcher: Option<&mut mw_matcher>,
    token: u32,
    allowed: Option<&mut MaybeUninit<bool>>,
) -> *mut mw_error {
    give(allowed, "allowed", || Ok(inner(matcher)?.allows(token)?))
}

/// How many of `tokens`, from the first, would be accepted in turn.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_matcher_validate(
    matcher: Option<&mut mw_matcher>,
    tokens: *const u32,
    count: usize,
    valid: Option<&mut MaybeUninit<usize>>,
) -> *mut mw_error {
    give(valid, "valid", || {
        // SAFETY: by the header's contract, `tokens` has `count` ids.
        Ok(inner(matcher)?.validate(unsafe { array(tokens, count, "tokens") }?)?)
    })
}

/// Undoes the last `count` accepted tokens, stop tokens included.
#[unsafe(no_mangle)]
pub extern "C" fn mw_matcher_rollback(
    matcher: Option<&mut mw_matcher>,
    count: usize,
) -> *mut mw_error {
    guarded(|| Ok(inner(matcher)?.rollback(count)?))
}

/// Goes back to the start.
#[unsafe(no_mangle)]
pub extern "C" fn mw_matcher_reset(matcher: Option<&mut mw_matcher>) -> *mut mw_error {
    guarded(|| inner(matcher).map(Matcher::reset))
}

/// An independent copy, history included.
#[unsafe(no_mangle)]
pub extern "C" fn mw_matcher_fork(
    matcher: Option<&mw_matcher>,
    copy: Option<&mut MaybeUninit<Box<mw_matcher>>>,
) -> *mut mw_error {
    give(copy, "copy", || Ok(boxed(required(matcher, "matcher")?.matcher.fork())))
}

/// The bytes that every valid output has next. They may end inside a character or a token. They
/// live until this is called again or the matcher is freed.
#[unsafe(no_mangle)]
pub extern "C" fn mw_matcher_forced_bytes(
    matcher: Option<&mut mw_matcher>,
    bytes: Option<&mut MaybeUninit<mw_bytes>>,
) -> *mut mw_error {
    give(bytes, "bytes", || {
        let mw_matcher { matcher, forced } = required(matcher, "matcher")?;
        *forced = matcher.forced_bytes()?;
        Ok(mw_bytes { data: forced.as_ptr().cast(), length: forced.len() })
    })
}

/// Whether the text so far is a whole valid output, so that stop tokens are allowed.
#[unsafe(no_mangle)]
pub extern "C" fn mw_matcher_is_complete(
    matcher: Option<&mw_matcher>,
    complete: Option<&mut MaybeUninit<bool>>,
) -> *mut mw_error {
    give(complete, "complete", || Ok(required(matcher, "matcher")?.matcher.is_complete()))
}

/// Whether a stop token was accepted or, where there is none, nothing more can come.
#[unsafe(no_mangle)]
pub extern "C" fn mw_matcher_is_stopped(
    matcher: Option<&mw_matcher>,
    stopped: Option<&mut MaybeUninit<bool>>,
) -> *mut mw_error {
    give(stopped, "stopped", || Ok(required(matcher, "matcher")?.matcher.is_stopped()))
}

/// Whether `max_tokens` has taken a token out of any mask of this sequence.
#[unsafe(no_mangle)]
pub extern "C" fn mw_matcher_was_narrowed(
    matcher: Option<&mw_matcher>,
    narrowed: Option<&mut MaybeUninit<bool>>,
) -> *mut mw_error {
    give(narrowed, "narrowed", || Ok(required(matcher, "matcher")?.matcher.was_narrowed()))
}

#[unsafe(no_mangle)]
pub extern "C" fn mw_matcher_free(matcher: Option<Box<mw_matcher>>) {
    release(matcher);
}

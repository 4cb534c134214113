//! Reads a regex in the dialect of Rust's `regex` crate, which is llguidance's.

use regex_syntax::hir::{Class, Hir, HirKind, Look};

use super::Host;
use super::rules::{ExprId, Rules};
use super::source::Source;
use crate::automaton::language::Language;
use crate::automaton::regex::{language, parse};
use crate::automaton::text::UNBOUNDED;
use crate::error::CompileError;
use crate::limits::Fuel;

/// Adds the texts that `pattern` matches as a whole.
pub(crate) fn read(
    pattern: &str,
    rules: &mut Rules,
    host: &dyn Host,
    fuel: &mut Fuel,
) -> Result<ExprId, CompileError> {
    let pattern = pattern.trim_start_matches('\u{feff}');
    let hir = parse(pattern, "", fuel).map_err(|error| Source::new(pattern).locate(0, error))?;
    if let Some(root) = add(&hir, rules) {
        return Ok(root);
    }
    let whole = language(&hir, fuel)?;
    Ok(rules.automaton(Language { dfa: host.share(whole.dfa), ..whole }.prepared(fuel)?))
}

/// `None` if `hir` asserts more than that the text starts or ends where it must.
pub(super) fn add(hir: &Hir, rules: &mut Rules) -> Option<ExprId> {
    add_at(hir, rules, true, true)
}

/// The parser has bounded the recursion.
fn add_at(hir: &Hir, rules: &mut Rules, is_first: bool, is_last: bool) -> Option<ExprId> {
    Some(match hir.kind() {
        HirKind::Empty => ExprId::EMPTY,
        HirKind::Look(Look::Start | Look::StartLF | Look::StartCRLF) if is_first => ExprId::EMPTY,
        HirKind::Look(Look::End | Look::EndLF | Look::EndCRLF) if is_last => ExprId::EMPTY,
        HirKind::Look(_) => return None,
        HirKind::Literal(literal) => rules.literal(str::from_utf8(&literal.0).ok()?),
        HirKind::Class(Class::Unicode(class)) => rules.class(class),
        HirKind::Class(Class::Bytes(class)) => rules.class(&class.to_unicode_class()?),
        HirKind::Capture(capture) => add_at(&capture.sub, rules, is_first, is_last)?,
        HirKind::Repetition(repeat) => {
            let once = repeat.max == Some(1);
            let body = add_at(&repeat.sub, rules, is_first && once, is_last && once)?;
            rules.repeat(body, repeat.min, repeat.max.unwrap_or(UNBOUNDED))
        }
        HirKind::Concat(parts) => {
            let mut ids = Vec::with_capacity(parts.len());
            for (index, part) in parts.iter().enumerate() {
                ids.push(add_at(
                    part,
                    rules,
                    is_first && index == 0,
                    is_last && index + 1 == parts.len(),
                )?);
            }
            rules.sequence(ids)
        }
        HirKind::Alternation(options) => {
            let mut ids = Vec::with_capacity(options.len());
            for option in options {
                ids.push(add_at(option, rules, is_first, is_last)?);
            }
            rules.choice(ids)
        }
    })
}

/// Whether `hir` is like `".*?"`: a lazy repeat, then a delimiter at whose first match it ends.
pub(super) fn ends_lazily(hir: &Hir) -> bool {
    let HirKind::Concat(parts) = hir.kind() else { return false };
    let is_fixed = |part: &&Hir| {
        part.properties().minimum_len().is_some() && !matches!(part.kind(), HirKind::Repetition(_))
    };
    let delimiter = parts.iter().rev().take_while(is_fixed).count();
    let before = parts.iter().rev().nth(delimiter).map(Hir::kind);
    delimiter > 0 && matches!(before, Some(HirKind::Repetition(repeat)) if !repeat.greedy)
}

//! Reads a regex in the dialect of Rust's `regex` crate, which is llguidance's.

use regex_syntax::ast::{self, Span};
use regex_syntax::hir::translate::TranslatorBuilder;
use regex_syntax::hir::{Class, Hir, HirKind, Look};

use super::Host;
use super::rules::{ExprId, Rules};
use super::source::Source;
use crate::automaton::dfa::Dfa;
use crate::automaton::text::UNBOUNDED;
use crate::error::{CompileError, ErrorKind};
use crate::limits::Fuel;

/// The work of translating one class at worst, and of folding its case.
const CLASS_WORK: usize = 300;
const FOLDED_CLASS_WORK: usize = 20_000;

/// Adds the texts that `pattern` matches as a whole.
pub(crate) fn read(
    pattern: &str,
    rules: &mut Rules,
    host: &dyn Host,
    fuel: &mut Fuel,
) -> Result<ExprId, CompileError> {
    fuel.limits.check_source(pattern)?;
    let pattern = pattern.trim_start_matches('\u{feff}');
    let hir = parse(pattern, "", fuel).map_err(|error| Source::new(pattern).locate(0, error))?;
    match add(&hir, rules) {
        Some(root) => Ok(root),
        None => Ok(rules.automaton(host.language(Dfa::from_hir(&hir, fuel)?))),
    }
}

/// `flags` are letters as in `(?i)`. An error's place is within `pattern`.
pub(super) fn parse(pattern: &str, flags: &str, fuel: &mut Fuel) -> Result<Hir, CompileError> {
    let mut groups = pattern.split("(?").skip(1);
    let folds = flags.contains('i') || groups.any(|group| group.chars().take(6).any(|c| c == 'i'));
    let classes = pattern.bytes().filter(|byte| matches!(byte, b'[' | b'\\')).count();
    let wide = pattern.matches("\\p").count()
        + pattern.matches("\\P").count()
        + pattern.matches('[').count();
    fuel.spend(
        20 * pattern.len()
            + CLASS_WORK * classes
            + if folds { FOLDED_CLASS_WORK * wide } else { 0 },
    )?;

    let error = |kind, message: String, span: &Span| {
        CompileError::new(kind, message).at_offset(pattern, span.start.offset)
    };
    let depth = fuel.limits.depth;
    let mut parser = ast::parse::ParserBuilder::new();
    parser.nest_limit(u32::try_from(depth).unwrap_or(u32::MAX)).empty_min_range(true);
    let ast =
        parser.ignore_whitespace(flags.contains('x')).build().parse(pattern).map_err(|fault| {
            match fault.kind() {
                ast::ErrorKind::NestLimitExceeded(_) => {
                    CompileError::limit("the nesting is too deep", "depth", depth)
                }
                kind @ (ast::ErrorKind::UnsupportedBackreference
                | ast::ErrorKind::UnsupportedLookAround) => {
                    error(ErrorKind::Unsupported, kind.to_string(), fault.span())
                }
                kind => error(ErrorKind::Syntax, kind.to_string(), fault.span()),
            }
        })?;
    let mut translator = TranslatorBuilder::new();
    translator.case_insensitive(flags.contains('i')).dot_matches_new_line(flags.contains('s'));
    let hir = translator.multi_line(flags.contains('m')).build().translate(pattern, &ast);
    hir.map_err(|fault| error(ErrorKind::Invalid, fault.kind().to_string(), fault.span()))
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

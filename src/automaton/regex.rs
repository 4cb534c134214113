//! Whole-text regexes in the dialect of Rust's `regex` crate.

use regex_syntax::hir::{self, Hir, HirKind, Look};

use super::alphabet::CharRange;
use super::dfa::Dfa;
use super::expr::{ExprId, Span, Tree};
use super::text::UNBOUNDED;
use crate::error::{CompileError, ErrorKind};
use crate::limits::Fuel;

pub(super) const ASCII_WORD: &[CharRange] = &[('0', '9'), ('A', 'Z'), ('_', '_'), ('a', 'z')];
const NOT_LF: &[CharRange] = &[('\0', '\t'), ('\x0b', char::MAX)];
const NOT_CR_OR_LF: &[CharRange] = &[('\0', '\t'), ('\x0b', '\x0c'), ('\x0e', char::MAX)];

impl Dfa {
    /// The automaton of the texts that `hir` matches as a whole.
    pub fn from_hir(hir: &Hir, fuel: &mut Fuel) -> Result<Self, CompileError> {
        let mut tree = Tree::new();
        let root = translate(&mut tree, hir, 0, fuel)?;
        tree.into_dfa(root, Span::Whole, fuel)
    }
}

fn translate(
    tree: &mut Tree,
    hir: &Hir,
    depth: usize,
    fuel: &mut Fuel,
) -> Result<ExprId, CompileError> {
    // One level of parentheses makes up to four: a repeat, a capture, an alternation, a sequence.
    fuel.limits.check_depth(depth / 4)?;
    match hir.kind() {
        HirKind::Capture(capture) => translate(tree, &capture.sub, depth + 1, fuel),
        HirKind::Repetition(repeat) => {
            let body = translate(tree, &repeat.sub, depth + 1, fuel)?;
            Ok(tree.repeat(body, repeat.min, repeat.max.unwrap_or(UNBOUNDED)))
        }
        kind @ (HirKind::Concat(parts) | HirKind::Alternation(parts)) => {
            let mut ids = Vec::with_capacity(parts.len());
            for part in parts {
                ids.push(translate(tree, part, depth + 1, fuel)?);
            }
            Ok(if matches!(kind, HirKind::Concat(_)) {
                tree.concat(&ids)
            } else {
                tree.either(&ids)
            })
        }
        leaf => translate_leaf(tree, leaf, fuel),
    }
}

#[inline(never)]
fn translate_leaf(
    tree: &mut Tree,
    leaf: &HirKind,
    fuel: &mut Fuel,
) -> Result<ExprId, CompileError> {
    let not_text = || CompileError::new(ErrorKind::Unsupported, "the regex matches invalid UTF-8");
    match leaf {
        HirKind::Literal(literal) => {
            fuel.spend(4 * literal.0.len())?;
            let text = str::from_utf8(&literal.0).map_err(|_| not_text())?;
            let chars: Vec<ExprId> = text.chars().map(|c| tree.chars(&[(c, c)])).collect();
            Ok(tree.concat(&chars))
        }
        HirKind::Class(class) => {
            let ranges = match class {
                hir::Class::Unicode(class) => ranges_of(class),
                hir::Class::Bytes(class) => {
                    ranges_of(&class.to_unicode_class().ok_or_else(not_text)?)
                }
            };
            fuel.spend(4 + ranges.len())?;
            Ok(tree.chars(&ranges))
        }
        HirKind::Look(look) => translate_look(tree, *look, fuel),
        _ => Ok(tree.concat(&[])),
    }
}

fn translate_look(tree: &mut Tree, look: Look, fuel: &mut Fuel) -> Result<ExprId, CompileError> {
    let unicode_word;
    let mut word = ASCII_WORD;
    if hir::LookSet::singleton(look).contains_word_unicode() {
        unicode_word = named_class(r"\w").unwrap_or_default();
        word = &unicode_word;
    }
    fuel.spend(4 * word.len())?;
    Ok(match look {
        Look::Start => tree.start(),
        Look::End => tree.end(),
        Look::StartLF | Look::EndLF => tree.line_edge(NOT_LF, look == Look::StartLF),
        Look::StartCRLF | Look::EndCRLF => {
            let edge = tree.line_edge(NOT_CR_OR_LF, look == Look::StartCRLF);
            let not_after_cr = tree.look_at(&[('\r', '\r')], true, true);
            let not_before_lf = tree.look_at(&[('\n', '\n')], false, true);
            let not_inside_pair = tree.either(&[not_after_cr, not_before_lf]);
            tree.concat(&[edge, not_inside_pair])
        }
        Look::WordAscii | Look::WordUnicode => tree.word_boundary(word, false),
        Look::WordAsciiNegate | Look::WordUnicodeNegate => tree.word_boundary(word, true),
        Look::WordStartAscii | Look::WordStartUnicode => tree.between(word, false, true),
        Look::WordEndAscii | Look::WordEndUnicode => tree.between(word, true, false),
        Look::WordStartHalfAscii | Look::WordStartHalfUnicode => tree.look_at(word, true, true),
        Look::WordEndHalfAscii | Look::WordEndHalfUnicode => tree.look_at(word, false, true),
    })
}

pub(super) fn ranges_of(class: &hir::ClassUnicode) -> Vec<CharRange> {
    class.iter().map(|range| (range.start(), range.end())).collect()
}

/// The characters of a class such as `\p{Greek}`, from the Unicode tables.
pub(super) fn named_class(source: &str) -> Option<Vec<CharRange>> {
    match regex_syntax::parse(source).ok()?.kind() {
        HirKind::Class(hir::Class::Unicode(class)) => Some(ranges_of(class)),
        HirKind::Class(_) => Some(Vec::new()),
        HirKind::Literal(only) => {
            Some(str::from_utf8(&only.0).ok()?.chars().map(|c| (c, c)).collect())
        }
        _ => None,
    }
}

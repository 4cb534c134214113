//! Whole-text regexes in the dialect of Rust's `regex` crate.

use regex_syntax::ast::{self, Ast, ClassSetItem};
use regex_syntax::hir::{self, Hir, HirKind, Look};

use super::expr::{ExprId, Span, Tree};
use super::language::Language;
use super::ranges::{CharRange, of_class};
use super::text::UNBOUNDED;
use crate::error::{CompileError, ErrorKind};
use crate::limits::Fuel;

pub(super) const ASCII_WORD: &[CharRange] = &[('0', '9'), ('A', 'Z'), ('_', '_'), ('a', 'z')];
const NOT_LF: &[CharRange] = &[('\0', '\t'), ('\x0b', char::MAX)];
const NOT_CR_OR_LF: &[CharRange] = &[('\0', '\t'), ('\x0b', '\x0c'), ('\x0e', char::MAX)];

/// The work of translating a class from the Unicode tables, and that with its case folded.
const TABLE_CLASS_WORK: usize = 2_000;
const FOLDED_CLASS_WORK: usize = 100_000;

/// The texts that `source` matches as a whole.
pub(crate) fn compile(source: &str, fuel: &mut Fuel) -> Result<Language, CompileError> {
    language(&parse(source, "", fuel)?, fuel)
}

/// The texts that a [parsed](parse) regex matches as a whole.
pub(crate) fn language(hir: &Hir, fuel: &mut Fuel) -> Result<Language, CompileError> {
    let mut tree = Tree::new();
    let root = translate(&mut tree, hir, fuel)?;
    tree.into_language(root, Span::Whole, fuel)
}

/// Parses a regex within the limits. `flags` are letters as in `(?imsx)`. An error has its place
/// in `source`.
pub(crate) fn parse(source: &str, flags: &str, fuel: &mut Fuel) -> Result<Hir, CompileError> {
    fuel.spend(source.len().saturating_mul(32))?;
    let depth = fuel.limits.depth;
    let mut parser = ast::parse::ParserBuilder::new();
    parser.nest_limit(depth.try_into().unwrap_or(u32::MAX));
    parser.empty_min_range(true).ignore_whitespace(flags.contains('x'));
    let ast = parser.build().parse(source).map_err(|error| {
        let message = error.kind().to_string();
        let fault = match error.kind() {
            ast::ErrorKind::NestLimitExceeded(_) => fuel.limits.too_deep(),
            ast::ErrorKind::UnsupportedBackreference | ast::ErrorKind::UnsupportedLookAround => {
                CompileError::new(ErrorKind::Unsupported, message)
            }
            _ => CompileError::new(ErrorKind::Syntax, message),
        };
        fault.at_offset(source, error.span().start.offset)
    })?;
    ast::visit(&ast, ClassWork { fuel, may_fold: flags.contains('i') })?;
    let mut translator = hir::translate::TranslatorBuilder::new();
    translator.case_insensitive(flags.contains('i')).multi_line(flags.contains('m'));
    translator.dot_matches_new_line(flags.contains('s')).build().translate(source, &ast).map_err(
        |error| {
            let fault = CompileError::new(ErrorKind::Invalid, error.kind().to_string());
            fault.at_offset(source, error.span().start.offset)
        },
    )
}

/// Charges for a regex's classes before regex-syntax, which cannot be stopped, expands them.
struct ClassWork<'a> {
    fuel: &'a mut Fuel,
    may_fold: bool,
}

impl ClassWork<'_> {
    fn charge_table(&mut self) -> Result<(), CompileError> {
        self.fuel.spend(if self.may_fold { FOLDED_CLASS_WORK } else { TABLE_CLASS_WORK })
    }
}

impl ast::Visitor for ClassWork<'_> {
    type Output = ();
    type Err = CompileError;

    fn finish(self) -> Result<(), CompileError> {
        Ok(())
    }

    fn visit_pre(&mut self, node: &Ast) -> Result<(), CompileError> {
        let flags = match node {
            Ast::Flags(set) => Some(&set.flags),
            Ast::Group(group) => group.flags(),
            Ast::ClassUnicode(_) => return self.charge_table(),
            Ast::ClassPerl(_) => return self.fuel.spend(TABLE_CLASS_WORK),
            _ => None,
        };
        self.may_fold |= flags.and_then(|f| f.flag_state(ast::Flag::CaseInsensitive)) == Some(true);
        Ok(())
    }

    fn visit_class_set_item_pre(&mut self, item: &ClassSetItem) -> Result<(), CompileError> {
        match item {
            ClassSetItem::Unicode(_) | ClassSetItem::Perl(_) | ClassSetItem::Bracketed(_) => {
                self.charge_table()
            }
            ClassSetItem::Range(range) if self.may_fold => {
                self.fuel.spend((range.end.c as usize - range.start.c as usize) / 2)
            }
            _ => Ok(()),
        }
    }
}

/// The parser has bounded the recursion.
pub(super) fn translate(
    tree: &mut Tree,
    hir: &Hir,
    fuel: &mut Fuel,
) -> Result<ExprId, CompileError> {
    let mut kind = hir.kind();
    while let HirKind::Capture(capture) = kind {
        kind = capture.sub.kind();
    }
    match kind {
        HirKind::Repetition(repeat) => {
            let body = translate(tree, &repeat.sub, fuel)?;
            Ok(tree.repeat(body, repeat.min, repeat.max.unwrap_or(UNBOUNDED)))
        }
        HirKind::Concat(parts) | HirKind::Alternation(parts) => {
            let mut ids = Vec::with_capacity(parts.len());
            for part in parts {
                ids.push(translate(tree, part, fuel)?);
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
                hir::Class::Unicode(class) => of_class(class),
                hir::Class::Bytes(class) => {
                    of_class(&class.to_unicode_class().ok_or_else(not_text)?)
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

/// The characters of a class such as `\p{Greek}`, from the Unicode tables.
pub(super) fn named_class(source: &str) -> Option<Vec<CharRange>> {
    match regex_syntax::parse(source).ok()?.kind() {
        HirKind::Class(hir::Class::Unicode(class)) => Some(of_class(class)),
        HirKind::Class(_) => Some(Vec::new()),
        HirKind::Literal(only) => {
            Some(str::from_utf8(&only.0).ok()?.chars().map(|c| (c, c)).collect())
        }
        _ => None,
    }
}

//! A parsed JSON text that keeps key order, exact digits and the place of every value.

use jiter::{Jiter, JiterError, JiterErrorType, JsonErrorType, Peek};

use crate::error::{CompileError, Diagnostic, ErrorKind, Position};
use crate::limits::Limits;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Null,
    True,
    False,
    Number,
    String,
    Array,
    Object,
}

/// A range of `Document::text`.
#[derive(Clone, Copy, Default)]
struct Span(u32, u32);

/// Values are stored in document order, so the descendants of one follow it without a gap.
struct Slot {
    kind: Kind,
    parent: u32,
    /// The first slot that is no descendant.
    next: u32,
    len: u32,
    /// The value's range in the source.
    source: Span,
    key: Span,
    text: Span,
}

pub(crate) struct Document<'s> {
    source: &'s str,
    slots: Vec<Slot>,
    /// Decoded keys and strings, and the digits of numbers.
    text: String,
}

impl<'s> Document<'s> {
    pub fn parse(source: &'s str, limits: &Limits) -> Result<Self, CompileError> {
        limits.check_source(source)?;
        if u32::try_from(source.len()).is_err() {
            return Err(CompileError::new(ErrorKind::Limit, "the input is longer than 4 GiB"));
        }
        let mut document = Self {
            source,
            slots: Vec::with_capacity(source.len() / 16),
            text: String::with_capacity(source.len()),
        };
        let body = source.strip_prefix('\u{feff}').unwrap_or(source);
        let base = source.len() - body.len();
        let mut reader = Reader { json: Jiter::new(body.as_bytes()), base, limits };
        reader.value(&mut document, 0, Span::default(), 0)?;
        reader.json.finish().map_err(|error| reader.syntax_error(source, &error))?;
        Ok(document)
    }

    pub fn root(&self) -> Value<'_> {
        Value { document: self, index: 0 }
    }

    fn store(&mut self, text: &str) -> Span {
        let start = self.text.len() as u32;
        self.text.push_str(text);
        Span(start, self.text.len() as u32)
    }
}

struct Reader<'a> {
    json: Jiter<'a>,
    /// The length of the byte order mark.
    base: usize,
    limits: &'a Limits,
}

impl Reader<'_> {
    fn offset(&self) -> u32 {
        (self.base + self.json.current_index()) as u32
    }

    fn value(
        &mut self,
        out: &mut Document<'_>,
        parent: u32,
        key: Span,
        depth: usize,
    ) -> Result<(), CompileError> {
        let source = out.source;
        let peek = self.json.peek().map_err(|error| self.syntax_error(source, &error))?;
        let start = self.offset();
        self.limits.check_depth(depth).map_err(|error| error.at_offset(source, start as usize))?;
        let (kind, text) =
            self.scalar(out, peek).map_err(|error| self.syntax_error(source, &error))?;
        let index = out.slots.len();
        out.slots.push(Slot { kind, parent, next: 0, len: 0, source: Span(start, 0), key, text });
        let mut len = 0;
        while let Some(key) =
            self.member(out, kind, len == 0).map_err(|error| self.syntax_error(source, &error))?
        {
            self.value(out, index as u32, key, depth + 1)?;
            len += 1;
        }
        let next = out.slots.len() as u32;
        let slot = &mut out.slots[index];
        (slot.next, slot.len, slot.source.1) = (next, len, self.offset());
        match kind {
            Kind::Object if len > 1 => Value { document: out, index: index as u32 }.check_keys(),
            _ => Ok(()),
        }
    }

    /// Reads a scalar whole, and nothing of a container.
    fn scalar(&mut self, out: &mut Document<'_>, peek: Peek) -> Result<(Kind, Span), JiterError> {
        let kind = match peek {
            Peek::Object => Kind::Object,
            Peek::Array => Kind::Array,
            Peek::String => return Ok((Kind::String, out.store(self.json.known_str()?))),
            Peek::Null => self.json.known_null().map(|()| Kind::Null)?,
            Peek::True => self.json.known_bool(peek).map(|_| Kind::True)?,
            Peek::False => self.json.known_bool(peek).map(|_| Kind::False)?,
            _ => {
                let start = self.offset() as usize;
                let digits = self.json.known_number_bytes(peek)?.len();
                return Ok((Kind::Number, out.store(&out.source[start..start + digits])));
            }
        };
        Ok((kind, Span::default()))
    }

    /// Moves to the next member of a container, and gives its key.
    fn member(
        &mut self,
        out: &mut Document<'_>,
        kind: Kind,
        first: bool,
    ) -> Result<Option<Span>, JiterError> {
        Ok(match (kind, first) {
            (Kind::Object, true) => self.json.known_object()?.map(|key| out.store(key)),
            (Kind::Object, false) => self.json.next_key()?.map(|key| out.store(key)),
            (Kind::Array, true) => self.json.known_array()?.map(|_| Span::default()),
            (Kind::Array, false) => self.json.array_step()?.map(|_| Span::default()),
            _ => None,
        })
    }

    #[cold]
    fn syntax_error(&self, source: &str, error: &JiterError) -> CompileError {
        let offset = self.base + error.index;
        let cause = match &error.error_type {
            _ if source[self.base..].trim().is_empty() => "the input is empty".to_owned(),
            JiterErrorType::JsonError(cause) => explain(cause, source.get(offset..).unwrap_or("")),
            JiterErrorType::WrongType { .. } => "expected a value".to_owned(),
        };
        CompileError::new(ErrorKind::Syntax, format!("not valid JSON: {cause}"))
            .at_offset(source, offset)
    }
}

/// Says what the writer of a broken text did. `rest` starts where it breaks.
fn explain(cause: &JsonErrorType, rest: &str) -> String {
    use JsonErrorType::*;
    let starts = |words: &[&str]| words.iter().any(|word| rest.starts_with(word));
    let text = match cause {
        _ if starts(&["\0"]) => "it holds a NUL, as UTF-16 without a byte order mark does",
        InvalidEscape => "this is no escape; a backslash, as in a pattern, is written twice",
        ControlCharacterWhileParsingString => {
            "a string is not closed, or holds a line break or a tab that is not escaped"
        }
        LoneLeadingSurrogateInHexEscape | UnexpectedEndOfHexEscape => {
            "an escape is half of a surrogate pair"
        }
        _ if rest.is_empty() => "the text ends too soon",
        TrailingComma => "a trailing comma comes before this bracket",
        _ if starts(&["```", "~~~"]) => "this is a Markdown code fence; give only what is inside",
        _ if starts(&["//", "/*", "#"]) => "JSON has no comments",
        _ if starts(&["True", "False", "None"]) => {
            "Python's True, False and None are written true, false and null"
        }
        _ if starts(&["NaN", "Infinity", "inf"]) => "JSON has no NaN or Infinity",
        _ if starts(&["'", "“", "”", "‘"]) => "JSON strings take plain double quotes",
        TrailingCharacters => "more text follows the value",
        ExpectedSomeIdent => "a word other than true, false or null needs double quotes",
        _ => return format!("{cause}, found {:?}", rest.chars().next().unwrap_or_default()),
    };
    text.to_owned()
}

/// One value of a [`Document`].
#[derive(Clone, Copy)]
pub(crate) struct Value<'d> {
    document: &'d Document<'d>,
    index: u32,
}

impl<'d> Value<'d> {
    fn slot(self) -> &'d Slot {
        &self.document.slots[self.index as usize]
    }

    fn span(self, Span(start, end): Span) -> &'d str {
        &self.document.text[start as usize..end as usize]
    }

    pub fn kind(self) -> Kind {
        self.slot().kind
    }

    pub fn is_object(self) -> bool {
        self.kind() == Kind::Object
    }

    pub fn is_array(self) -> bool {
        self.kind() == Kind::Array
    }

    pub fn as_bool(self) -> Option<bool> {
        matches!(self.kind(), Kind::True | Kind::False).then_some(self.kind() == Kind::True)
    }

    pub fn as_str(self) -> Option<&'d str> {
        (self.kind() == Kind::String).then(|| self.span(self.slot().text))
    }

    /// A number's digits as they were written.
    pub fn as_number(self) -> Option<&'d str> {
        (self.kind() == Kind::Number).then(|| self.span(self.slot().text))
    }

    /// The key that this value stands under, or "" outside an object.
    pub fn key(self) -> &'d str {
        self.span(self.slot().key)
    }

    /// The number of items or members.
    pub fn len(self) -> usize {
        self.slot().len as usize
    }

    /// The items of an array or the member values of an object, in order.
    pub fn children(self) -> impl Iterator<Item = Value<'d>> + Clone {
        let (mut index, end) = (self.index + 1, self.slot().next);
        std::iter::from_fn(move || {
            let child = (index < end).then_some(Value { index, ..self })?;
            index = child.slot().next;
            Some(child)
        })
    }

    /// The member of an object, found by a linear search.
    pub fn get(self, key: &str) -> Option<Value<'d>> {
        self.is_object().then(|| self.children().find(|child| child.key() == key))?
    }

    pub fn parent(self) -> Option<Value<'d>> {
        (self.index != 0).then(|| Value { index: self.slot().parent, ..self })
    }

    /// The value's JSON text as it stands in the source.
    pub fn source(self) -> &'d str {
        let Span(start, end) = self.slot().source;
        &self.document.source[start as usize..end as usize]
    }

    pub fn pointer(self) -> String {
        let mut steps = Vec::new();
        let mut value = self;
        while let Some(parent) = value.parent() {
            steps.push(match parent.kind() {
                Kind::Object => value.key().replace('~', "~0").replace('/', "~1"),
                _ => parent.children().take_while(|item| *item != value).count().to_string(),
            });
            value = parent;
        }
        steps.iter().rev().flat_map(|step| ["/", step]).collect()
    }

    /// Points a diagnostic at this value. Its key, if it has one, is given as the keyword.
    pub fn locate(self, fault: &mut Diagnostic) {
        fault.pointer = Some(self.pointer());
        fault.position = Some(Position::find(self.document.source, self.slot().source.0 as usize));
        if fault.keyword.is_none() && !self.key().is_empty() {
            fault.keyword = Some(self.key().to_owned());
        }
    }

    pub fn diagnostic(self, message: impl Into<String>) -> Diagnostic {
        let mut fault = Diagnostic::new(message);
        self.locate(&mut fault);
        fault
    }

    pub fn error(self, kind: ErrorKind, message: impl Into<String>) -> CompileError {
        CompileError::from_fault(kind, self.diagnostic(message))
    }

    /// Points an error that has no pointer yet at this value.
    pub fn blame(self, error: CompileError) -> CompileError {
        error.map(|fault| {
            if fault.pointer.is_none() {
                self.locate(fault);
            }
        })
    }

    fn check_keys(self) -> Result<(), CompileError> {
        // Most objects are small, and nearly all their keys differ in length or an end byte.
        let mut sketch = [0u64; 4];
        let may_repeat = self.children().any(|member| {
            let key = member.key().as_bytes();
            let ends =
                key.first().zip(key.last()).map_or(0, |(&a, &z)| a as usize * 7 + z as usize);
            let bit = (key.len() * 37 + ends) & 255;
            let seen = sketch[bit >> 6] >> (bit & 63) & 1 != 0;
            sketch[bit >> 6] |= 1 << (bit & 63);
            seen
        });
        if !may_repeat {
            return Ok(());
        }
        let mut keys = hashbrown::HashSet::with_capacity(self.len());
        match self.children().find(|member| !keys.insert(member.key())) {
            Some(twin) => {
                Err(twin.error(ErrorKind::Syntax, format!("the key {:?} comes twice", twin.key())))
            }
            None => Ok(()),
        }
    }
}

/// Values are equal when they are the same place in the same document.
impl PartialEq for Value<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.index == other.index && std::ptr::eq(self.document, other.document)
    }
}

impl Eq for Value<'_> {}

impl std::hash::Hash for Value<'_> {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        state.write_u32(self.index);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fault(source: &str) -> Diagnostic {
        Document::parse(source, &Limits::default()).err().expect("a refusal").fault().clone()
    }

    #[test]
    fn keeps_order_digits_and_places() {
        let source = "\u{feff}{\"z\": 1.50,\r\n \"a/b\": [null, {\"k\": \"\\u00e9\"}]}";
        let document = Document::parse(source, &Limits::default()).unwrap();
        let root = document.root();
        assert_eq!(root.children().map(Value::key).collect::<Vec<_>>(), ["z", "a/b"]);
        assert_eq!(root.get("z").unwrap().as_number(), Some("1.50"));
        let leaf = root.get("a/b").unwrap().children().nth(1).unwrap().get("k").unwrap();
        assert_eq!((leaf.as_str(), leaf.source()), (Some("é"), "\"\\u00e9\""));
        assert_eq!(leaf.diagnostic("x").to_string(), "x at #/a~1b/1/k (line 2, column 22)");
    }

    #[test]
    fn names_the_line_and_cause_of_common_slips() {
        for (source, cause) in [
            ("{\n// note\n}", "comments"),
            ("{\n\"a\": True}", "Python"),
            ("{\n\"a\": None}", "Python"),
            ("{\n'a': 1}", "double quotes"),
            ("{\"a\": 1,\n}", "trailing comma"),
            ("{\"a\": 1,\n\"a\": 2}", "twice"),
            ("\n```json\n{}\n```", "Markdown"),
            ("{}\n```", "Markdown"),
            ("{\n\"a\": NaN}", "NaN"),
            ("{\n\"a\": -Infinity}", "Infinity"),
            ("{\n“a”: 1}", "double quotes"),
            ("\ntype: string", "double quotes"),
            ("{\n\"a\": \"\\#\"}", "written twice"),
            ("{\n\"a\": \"b\n\"}", "line break"),
            ("{\n\"a\":\u{a0}1}", "found '\\u{a0}'"),
            ("{}\n{}", "more text"),
            ("{\n\"a\": [", "too soon"),
            ("\n\0{\0}\0", "UTF-16"),
        ] {
            let fault = fault(source);
            assert!(fault.message.contains(cause), "{source}: {fault}");
            assert_eq!(fault.position.unwrap().line, 2, "{source}");
        }
    }

    #[test]
    fn a_byte_order_mark_takes_no_column() {
        assert_eq!(fault("\u{feff}[1,]").to_string(), fault("[1,]").to_string());
    }

    #[test]
    fn refuses_deep_nesting() {
        assert!(fault(&"[".repeat(100_000)).message.contains("`depth`"));
    }
}

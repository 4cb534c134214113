//! Inputs that are large or hostile, each made at any size. `benches/limits.rs` times them too.

use maskwright::{
    CompileError, Compiler, Grammar, JsonOptions, ToolFormat, ToolOptions, Vocabulary,
    VocabularyOptions,
};

#[derive(Clone, Copy)]
pub enum Kind {
    Schema,
    /// A schema under `relax`.
    Relaxed,
    Regex,
    /// One string a line.
    Choice,
    Gbnf,
    Lark,
    Tag,
    /// Lark, as the raw input of a custom tool.
    Custom,
}

pub enum Outcome {
    /// It compiles, and takes this output.
    Takes(String),
    /// It is refused with a message that holds this.
    Refused(&'static str),
}

pub struct Input {
    pub name: &'static str,
    pub kind: Kind,
    /// The size at which the outcome holds.
    pub size: usize,
    pub make: fn(usize) -> (String, Outcome),
}

/// Token `b` is the byte `b`, and token 256 stops.
pub fn byte_compiler() -> Compiler {
    let tokens = (0..=255).map(|byte| vec![byte]).chain([b"<stop>".to_vec()]);
    let options = VocabularyOptions { stop_tokens: Some(vec![256]), ..Default::default() };
    Compiler::new(Vocabulary::new(tokens, &options).unwrap())
}

impl Kind {
    pub fn compile(self, compiler: &Compiler, text: &str) -> Result<Grammar, CompileError> {
        let options = JsonOptions { relax: matches!(self, Relaxed), ..Default::default() };
        match self {
            Schema | Relaxed => compiler.json_schema(text, &options),
            Regex => compiler.regex(text),
            Choice => compiler.choice(&Vec::from_iter(text.lines())),
            Gbnf => compiler.gbnf(text),
            Lark => compiler.lark(text),
            Tag => compiler.structural_tag(text, &options),
            Custom => {
                let format = serde_json::json!({"syntax": "lark", "definition": text});
                let tool = serde_json::json!({"type": "custom", "name": "f", "format": format});
                let options = ToolOptions { format: ToolFormat::Glm, ..Default::default() };
                compiler.tools(&tool.to_string(), &options)
            }
        }
    }
}

/// Feeds a whole output byte by byte, with a mask at every 64th.
pub fn takes(grammar: &Grammar, output: &str) -> bool {
    let (mut matcher, mut mask) = (grammar.matcher(), [0; 9]);
    let mut take = |(index, byte): (usize, u8)| {
        let is_masked = index % 64 != 0
            || matcher.fill_mask(&mut mask).is_ok()
                && mask[byte as usize / 32] >> (byte % 32) & 1 == 1;
        is_masked && matcher.accept(byte.into()) == Ok(true)
    };
    output.bytes().enumerate().all(&mut take) && matcher.is_complete()
}

pub fn on_small_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let thread = std::thread::Builder::new().stack_size(512 << 10);
    std::thread::scope(|scope| thread.spawn_scoped(scope, work).unwrap().join().unwrap())
}

use Kind::*;
use Outcome::Refused;

fn output(text: &str) -> Outcome {
    Outcome::Takes(text.to_owned())
}

/// `item` so many times with `between` in between. In each, `@` is its number and `@+` the next.
fn each(count: usize, item: &str, between: &str) -> String {
    let one = |n: usize| item.replace("@+", &(n + 1).to_string()).replace('@', &n.to_string());
    (0..count).map(one).collect::<Vec<_>>().join(between)
}

/// `frame` with a list of so many items in place of `…`.
fn listed(frame: &str, count: usize, item: &str) -> String {
    frame.replace('…', &each(count, item, ","))
}

/// `inner` inside so many copies of `frame`, in which `…` stands for what is inside.
fn nested(frame: &str, depth: usize, inner: &str) -> String {
    let (open, close) = frame.split_once('…').unwrap();
    format!("{}{inner}{}", open.repeat(depth), close.repeat(depth))
}

/// Definitions named 0 to `count`, in which `…` refers to the next. The last is `last`.
fn definitions(count: usize, link: &str, last: &str) -> String {
    let link = link.replace('…', r##"{"$ref":"#/$defs/@+"}"##);
    listed(&format!(r#""$defs":{{…,"{count}":{last}}}"#), count, &format!(r#""@":{link}"#))
}

fn chain(count: usize, link: &str, last: &str) -> String {
    format!(r##"{{"$ref":"#/$defs/0",{}}}"##, definitions(count, link, last))
}

/// A chain that is read from its end, so that each link finds the next one whole.
fn chain_from_its_end(count: usize, link: &str, last: &str) -> String {
    let uses = (0..count).rev().map(|n| format!(r##""{n}":{{"$ref":"#/$defs/{n}"}}"##));
    let uses = uses.collect::<Vec<_>>().join(",");
    format!(r#"{{"properties":{{{uses}}},{}}}"#, definitions(count, link, last))
}

fn rules(count: usize, body: &str, last: &str) -> String {
    format!("root ::= r0\n{}\nr{count} ::= {last}", each(count, &format!("r@ ::= {body}"), "\n"))
}

const NULL: &str = r#"{"type":"null"}"#;
const DEPTH: Outcome = Refused("limit `depth`");
const WORK: Outcome = Refused("limit `compile_work`");
/// Where several limits are near.
const ANY_LIMIT: Outcome = Refused("limit `");

const fn input(
    name: &'static str,
    kind: Kind,
    size: usize,
    make: fn(usize) -> (String, Outcome),
) -> Input {
    Input { name, kind, size, make }
}

/// As deep as the default allows. At ten times the size each is refused.
#[rustfmt::skip]
pub const DEEP: &[Input] = &[
    input("nested not", Schema, 254, |n| (nested(r#"{"not":…}"#, n, "{}"), output("1"))),
    input("nested items", Schema, 254, |n| (nested(r#"{"items":…}"#, n, NULL), output(&nested("[…]", n, "null")))),
    input("nested const", Schema, 250, |n| (format!(r#"{{"const":{}}}"#, nested("[…]", n, "1")), output(&nested("[…]", n, "1")))),
    input("nested oneOf", Schema, 60, |n| (nested(r#"{"oneOf":[{"required":["b"]},{"properties":{"a":…}}]}"#, n, NULL), output("{}"))),
    input("nested unevaluated", Schema, 250, |n| (nested(r#"{"unevaluatedProperties":…}"#, n, NULL), output("{}"))),
    input("nested conditions on a listed value", Schema, 250, |n| (format!(r#"{{"enum":["a"],"not":{}}}"#, nested(r#"{"if":{"minLength":1},"then":…}"#, n, NULL)), output(r#""a""#))),
    input("nested pattern", Schema, 250, |n| (format!(r#"{{"pattern":"^{}$"}}"#, nested("(a|b…c)?", n, "d")), output(r#""bac""#))),
    input("nested pattern, far down", Schema, 250, |n| (nested(r#"{"unevaluatedItems":…}"#, 39, &format!(r#"{{"pattern":"^{}$"}}"#, nested("(a|b…c)?", n, "d"))), output("[]"))),
    input("nested look-ahead", Schema, 24, |n| (format!(r#"{{"pattern":"^{}a"}}"#, nested("(?=a?…)", n, "")), output(r#""a""#))),
    input("nested regex groups", Regex, 250, |n| (nested("(…)", n, "a"), output("a"))),
    input("nested regex", Regex, 62, |n| (nested("(a|b…c)?", n, "d"), output("bac"))),
    input("nested regex with an assertion", Regex, 62, |n| (nested("(a|b…c)?", n, r"\b"), output("bac"))),
    input("nested GBNF", Gbnf, 250, |n| (format!("root ::= {}", nested(r#"("a" | "b" … "c")?"#, n, "root")), output("bac"))),
    input("nested Lark", Lark, 250, |n| (format!("start: {}", nested(r#"("a" | "b" … "c")?"#, n, "start")), output("bac"))),
    input("nested Lark around a nested regex", Lark, 250, |n| (format!("start: {}", nested("(…)", n, &format!("/{}/", nested("(…)", n, "a")))), output("a"))),
    input("nested Lark around a nested schema", Lark, 250, |n| (format!("start: {}", nested("(…)", n, &format!("%json {}", nested(r#"{"items":…}"#, n, NULL)))), output("[]"))),
    input("nested tags around all of those", Tag, 250, |n| {
        let schema = nested(r#"{"unevaluatedItems":…}"#, 39, &format!(r#"{{"pattern":"{}","const":{}}}"#, nested("(?=…)", 24, "a"), nested("[…]", n - 40, "")));
        let lark = format!(r#"{{"type":"grammar","syntax":"lark","grammar":{:?}}}"#, format!("start: {}", nested("(…)", n, &format!("%json {schema}"))));
        (nested(r#"{"type":"tag","begin":"<","end":">","content":…}"#, n, &lark), output(&nested("<…>", n, "[]")))
    }),
];

#[rustfmt::skip]
pub const LARGE: &[Input] = &[
    input("enum of strings", Schema, 100_000, |n| (listed(r#"{"enum":[…]}"#, n, r#""name@""#), output(r#""name99999""#))),
    input("enum of numbers", Schema, 100_000, |n| (listed(r#"{"enum":[…]}"#, n, "@"), output("99999"))),
    input("enum with huge exponents", Schema, 100_000, |n| (listed(r#"{"enum":[…]}"#, n, "@e300"), output("0"))),
    input("enum of objects", Schema, 10_000, |n| (listed(r#"{"enum":[…]}"#, n, r#"{"a":@}"#), output(r#"{"a":7}"#))),
    input("negated enum", Schema, 1_000, |n| (listed(r#"{"not":{"enum":[…]}}"#, n, r#"@,"name@""#), output(r#""name""#))),
    input("oneOf of constants", Schema, 50_000, |n| (listed(r#"{"oneOf":[…]}"#, n, r#"{"const":"name@"}"#), output(r#""name7""#))),
    input("choice", Choice, 100_000, |n| (each(n, "@ is name @", "\n"), output("7 is name 7"))),
    input("properties", Schema, 100_000, |n| (listed(r#"{"properties":{…},"additionalProperties":false}"#, n, r#""k@":{}"#), output(r#"{"k99999":1,"k0":2}"#))),
    input("required keys", Schema, 100_000, |n| (listed(r#"{"required":[…]}"#, n, r#""k@""#), output("1"))),
    input("prefixItems", Schema, 50_000, |n| (listed(r#"{"prefixItems":[…]}"#, n, r#"{"maxLength":@}"#), output(r#"["","a"]"#))),
    input("allOf of bounds", Schema, 20_000, |n| (listed(r#"{"allOf":[…]}"#, n, r#"{"maxLength":1@}"#), output(r#""a""#))),
    input("allOf of number bounds", Schema, 20_000, |n| (listed(r#"{"allOf":[…]}"#, n, r#"{"maximum":1@}"#), output("1"))),
    input("dependencies", Schema, 1_000, |n| (listed(r#"{"dependentRequired":{…}}"#, n, r#""a@":["b@"]"#), output(r#"{"a7":1,"b7":1}"#))),
    input("allOf of properties", Schema, 20_000, |n| (listed(r#"{"allOf":[…]}"#, n, r#"{"properties":{"k@":{"type":"null"}}}"#), output(r#"{"k7":null}"#))),
    input("allOf on one property", Schema, 20_000, |n| (listed(r#"{"allOf":[…]}"#, n, r#"{"properties":{"a":{"maxLength":1@}}}"#), output(r#"{"a":"b"}"#))),
    input("chain of references", Schema, 20_000, |n| (chain(n, "…", NULL), output("null"))),
    input("chain of objects", Schema, 10_000, |n| (chain(n, r#"{"required":["a"],"properties":{"a":…}}"#, NULL), output(&nested(r#"{"a":…}"#, n, "null")))),
    input("references that double in allOf", Schema, 2_000, |n| (chain(n, r#"{"allOf":[…,…]}"#, NULL), output("null"))),
    input("references that double in anyOf", Schema, 2_000, |n| (chain(n, r#"{"anyOf":[…,{"allOf":[…],"minLength":1}]}"#, NULL), output("null"))),
    input("references that double in properties", Schema, 2_000, |n| (chain(n, r#"{"properties":{"a":…,"b":…}}"#, NULL), output(&nested(r#"{"a":…}"#, n, "null")))),
    input("references into a long list", Schema, 20_000, |n| (listed(r#"{"$defs":{"a":{"anyOf":[…]}},"#, n, "{}") + &listed(r#""prefixItems":[…]}"#, n, r##"{"$ref":"#/$defs/a/anyOf/@"}"##), output("[1]"))),
    input("dynamic anchors", Schema, 20_000, |n| (listed(r##"{"$dynamicRef":"#a7","$defs":{…}}"##, n, r#""@":{"$dynamicAnchor":"a@"}"#), output("1"))),
    input("huge bounds", Schema, 100_000_000, |n| (format!(r#"{{"maxLength":1e{n},"minItems":{n},"maximum":1e{n},"minimum":-1e-{n},"multipleOf":1e-300}}"#), output("1"))),
    input("nested counts in a pattern", Schema, 100_000, |n| (format!(r#"{{"pattern":"^(a{{1000}}){{{n}}}$"}}"#), output("1"))),
    input("nested counts in a regex", Regex, 1_000, |n| (format!(r"((((a{{{n}}}){{{n}}}){{{n}}}){{{n}}})?b|(\w{{2,50}} ?){{2,{n}}}\."), output("ab cd."))),
    input("a count after an assertion", Regex, 1_000_000, |n| (format!(r"(?-u:\b)[a-z]{{2,{n}}}"), output("ab"))),
    input("nested counts in GBNF", Gbnf, 400_000_000, |n| (format!(r#"root ::= (("ab" | "c"){{2,{n}}}){{3,{n}}}"#), output("abcabcabc"))),
    input("chain of rules", Gbnf, 20_000, |n| (rules(n, r#""a" r@+ | "b""#, r#""(" root ")""#), output("aaab"))),
    input("chain of left calls", Gbnf, 20_000, |n| (rules(n, r#"r@+ "a"?"#, r#""b" | "(" root ")""#), output("b"))),
    input("rules that double", Gbnf, 2_000, |n| (rules(n, r#"r@+ r@+ | "b""#, "[a-z]"), output("b"))),
    input("words in GBNF", Gbnf, 100_000, |n| (format!("root ::= {}", each(n, r#""name@""#, "|")), output("name7"))),
    input("optional parts in a row", Gbnf, 50_000, |n| (format!(r#"root ::= {} a ::= ("-" [a-z])?"#, "a ".repeat(n)), output(""))),
    input("terminals in Lark", Lark, 10_000, |n| (format!("start: {}\n{}", each(n, "T@", "|"), each(n, r"T@: /k@=[0-9]+/", "\n")), output("k7=1"))),
    input("schemas in Lark", Lark, 10_000, |n| (format!("start: {}", each(n, r#"%json {"const":@}"#, "|")), output("7"))),
    input("chain of rules in a custom tool", Custom, 1_000, |n| (format!("start: r0\n{}\nr{n}: /.+/", each(n, r#"r@: "(" r@+ ")" | "a""#, "\n")), output("<tool_call>f<arg_key>input</arg_key><arg_value>(a)</arg_value></tool_call>"))),
    input("declared keys in the output", Schema, 10_000, |n| (listed(r#"{"properties":{…}}"#, n, r#""k@":{}"#), output(&listed("{…}", n, r#""k@":0"#)))),
    input("required keys in the output", Schema, 10_000, |n| (listed(r#"{"required":[…]}"#, n, r#""k@""#), output(&listed("{…}", n, r#""k@":0"#)))),
    input("dependent keys in the output", Schema, 100, |n| (listed(r#"{"dependentRequired":{…}}"#, n, r#""a@":["b@"]"#), output(&listed("{…}", n, r#""a@":0,"b@":0"#)))),
    input("wide objects in the output", Schema, 10_000, |n| (listed(r#"{"items":{"properties":{…}}}"#, n, r#""k@":{}"#), output(&listed("[…]", n, r#"{"k@":0}"#)))),
    input("unique words in the output", Schema, 10_000, |n| (listed(r#"{"uniqueItems":true,"items":{"enum":[…]}}"#, n, r#""w@""#), output(&listed("[…]", n, r#""w@""#)))),
    input("unique numbers in the output", Schema, 1_000, |n| (listed(r#"{"uniqueItems":true,"items":{"enum":[…]}}"#, n, "@"), output(&listed("[…]", n, "@")))),
    input("long key that two schemas read", Lark, 10_000, |n| (r#"start: %json {} "a" | %json {"type":"object"} "b""#.into(), output(&format!(r#"{{"{}":0}}b"#, "x".repeat(n))))),
    input("long key in the output", Schema, 10_000, |n| ("{}".into(), output(&format!(r#"{{"{0}a":0,"{0}b":0}}"#, "x".repeat(n))))),
    input("long unique items in the output", Schema, 10_000, |n| (r#"{"uniqueItems":true}"#.into(), output(&format!(r#"["{0}a","{0}b"]"#, "x".repeat(n))))),
    input("nested output", Schema, 100_000, |n| ("{}".into(), output(&nested("[…]", n, "")))),
    input("nested unique output", Schema, 10_000, |n| (r#"{"uniqueItems":true}"#.into(), output(&nested("[…]", n, "")))),
    input("nested output of a grammar", Gbnf, 100_000, |n| (r#"root ::= "a" | "(" root ")""#.into(), output(&nested("(…)", n, "a")))),
    input("keys in the output", Schema, 10_000, |n| ("{}".into(), output(&listed("{…}", n, r#""k@":0"#)))),
    input("unique items in the output", Schema, 10_000, |n| (r#"{"uniqueItems":true}"#.into(), output(&listed("[…]", n, r#"{"id":@}"#)))),
];

#[rustfmt::skip]
pub const HOSTILE: &[Input] = &[
    input("long text", Schema, 17 << 20, |n| (format!(r#"{{"title":"{}"}}"#, "x".repeat(n)), Refused("limit `source_bytes`"))),
    input("long choice", Choice, 17 << 20, |n| ("x".repeat(n), Refused("limit `source_bytes`"))),
    input("deep JSON", Schema, 100_000, |n| (nested("[…]", n, "1"), DEPTH)),
    input("deep pattern", Schema, 100_000, |n| (format!(r#"{{"pattern":"{}"}}"#, nested("(…)", n, "a")), DEPTH)),
    input("deep regex", Regex, 100_000, |n| (nested("(…)", n, "a"), DEPTH)),
    input("deep GBNF", Gbnf, 100_000, |n| (format!("root ::= {}", nested("(…)", n, ".")), DEPTH)),
    input("deep Lark", Lark, 100_000, |n| (format!("start: {}", nested("(…)", n, "A")), DEPTH)),
    input("loop of references", Schema, 20_000, |n| (chain(n, "…", r##"{"anyOf":[{"type":"null"},{"not":{"$ref":"#"}}]}"##), Refused("form a loop"))),
    input("tangled negations", Schema, 300, |n| {
        let pair = |k: usize| format!(r#"{{"not":{{"required":["k{}","k{}"]}}}}"#, k % (n / 3), (k * 7 + 3 * k / n + 1) % (n / 3));
        (format!(r#"{{"type":"object","allOf":[{}]}}"#, (0..n).map(pair).collect::<Vec<_>>().join(",")), ANY_LIMIT)
    }),
    input("negations that double", Schema, 200, |n| (chain(n, r#"{"oneOf":[{"properties":{"a@":…}},{"not":…,"required":["b@"]}]}"#, r#"{"required":["z"]}"#), ANY_LIMIT)),
    input("overlapping patternProperties", Schema, 30, |n| (listed(r#"{"patternProperties":{…}}"#, n, r#""x@y":{"minimum":@}"#), ANY_LIMIT)),
    input("pattern with exponential states", Schema, 40, |n| (format!(r#"{{"pattern":"^[ab]*a[ab]{{{n}}}$"}}"#), Refused("limit `automaton_states`"))),
    input("long pattern", Schema, 400_000, |n| (format!(r#"{{"pattern":"^{}"}}"#, "a".repeat(n)), ANY_LIMIT)),
    input("many word boundaries", Schema, 300_000, |n| (format!(r#"{{"pattern":"{}"}}"#, r"\\b.".repeat(n)), ANY_LIMIT)),
    input("huge minContains", Schema, 100_000_000, |n| (format!(r#"{{"contains":{NULL},"minContains":{n}}}"#), WORK)),
    input("chain of growing conjunctions", Schema, 15_000, |n| (chain_from_its_end(n, r#"{"allOf":[…],"maxLength":1@}"#, "{}"), WORK)),
    input("chain of growing enums", Schema, 15_000, |n| (chain_from_its_end(n, r#"{"anyOf":[…,{"const":"@"}]}"#, NULL), ANY_LIMIT)),
    input("long constant under many bounds", Schema, 20_000, |n| (listed(&format!(r#"{{"const":"{}","allOf":[…]}}"#, "x".repeat(40 * n)), n, r#"{"minLength":@}"#), WORK)),
    input("long enum under many bounds", Schema, 20_000, |n| (listed(r#"{"enum":[…],"#, n, "@") + &listed(r#""allOf":[…]}"#, n, r#"{"minimum":@}"#), WORK)),
    input("long key in many cases", Schema, 1_500, |n| (listed(&format!(r#"{{"required":["{}"],"anyOf":[…]}}"#, "x".repeat(1000 * n)), n, r#"{"required":["k@"]}"#), WORK)),
    input("counting keys in many cases", Schema, 1_000, |n| (listed(r#"{"propertyNames":{"pattern":"^(a*b*|k[0-9]{1,5})$","maxLength":1e9},"minProperties":1e9,"anyOf":[…]}"#, n, r#"{"required":["k@"]}"#), WORK)),
    input("counting the values of wide items", Schema, 64, |n| {
        let link = listed(r#"{"type":"object","properties":{…},"additionalProperties":false}"#, n, r#""@":¤"#).replace('¤', "…");
        let items = listed(r#""prefixItems":[…]"#, 4 * n, r##"{"$ref":"#/$defs/0"}"##);
        (format!(r#"{{"uniqueItems":true,"minItems":{},{items},{}}}"#, 4 * n, definitions(3, &link, NULL)), WORK)
    }),
    input("long base of many identifiers", Schema, 20_000, |n| (listed(&format!(r#"{{"$id":"http://{}/","$ref":"7","$defs":{{…}}}}"#, "x".repeat(10 * n)), n, r#""@":{"$id":"@"}"#), Refused("URIs"))),
    input("many faults to relax", Relaxed, 30_000, |n| (listed(r#"{"allOf":[…]}"#, n, r##"{"$ref":"#/@"}"##), output("1"))),
    input("many retries to relax", Relaxed, 40, |n| (listed(r#"{"properties":{…}}"#, n, r#""@":{"contains":{"const":@},"minContains":1e7}"#), WORK)),
    input("long word in many rules", Gbnf, 15_000, |n| (format!("root ::= {} a ::= \"{}\"", each(n, r#"(a | "@")"#, " "), "x".repeat(50 * n)), WORK)),
    input("long caseless word", Lark, 800_000, |n| (format!("start: \"{}\"i", "ж".repeat(n)), WORK)),
    input("closing tag split at every rule", Custom, 3_000, |n| (format!("start: r0\n{}\nr{n}: /./", each(n, "r@: r@+ r@+ | /./ start", "\n")), WORK)),
    input("many folded classes", Regex, 5_000, |n| (r"(?i)\p{Any}".repeat(n), WORK)),
    input("intersections with exponential states", Lark, 30, |n| (format!("start: A\nA: {}", each(n, "/.*x@y.*/", " & ")), ANY_LIMIT)),
];

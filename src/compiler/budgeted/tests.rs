//! The bounds that make a budget ample, against the completions that they bound.

use fastrand::Rng;

use crate::document::Document;
use crate::interner::Interner;
use crate::json::{JsonMachine, KeyOrder};
use crate::limits::{Fuel, Limits};
use crate::mask::budget::{BudgetCache, Place, Reckoner};
use crate::mask::completion::Completion;
use crate::mask::machine::Machine;
use crate::schema::{Settings, Writable};
use crate::vocab::{Vocabulary, VocabularyOptions};

type Store = <JsonMachine as Machine>::Store;
type Cursor = <JsonMachine as Machine>::Cursor;

const VALUES: [&str; 16] = [
    "true",
    r#"{"type":"string"}"#,
    r#"{"type":"string","minLength":1,"maxLength":1}"#,
    r#"{"type":"string","pattern":"^(a|b{9})+$"}"#,
    r#"{"type":"string","pattern":"^(x{7}y)+$"}"#,
    r#"{"type":"integer","minimum":95}"#,
    r#"{"type":"number","multipleOf":1e-9,"exclusiveMinimum":0}"#,
    r#"{"anyOf":[{"type":"boolean"},{"type":"string","minLength":40}]}"#,
    r#"{"type":"array","items":{"const":"a long constant"}}"#,
    r#"{"type":"array","items":{"type":"string"},"uniqueItems":true,"minItems":2}"#,
    r#"{"type":"object","additionalProperties":{"const":"a long constant"}}"#,
    r#"{"type":"object","minProperties":2,"properties":{"a":{"const":"a long constant"}}}"#,
    r#"{"type":"object","properties":{"a":{"type":"boolean"},"b":{"enum":[1,2]},"c":{"type":"string","minLength":30}},"required":["a"],"additionalProperties":false}"#,
    r#"{"anyOf":[{"type":"object","properties":{"a":{"const":0}},"required":["a"],"additionalProperties":false},{"type":"object","properties":{"a":{"type":"integer"},"b":{"type":"array","minItems":20}},"required":["a","b"]}]}"#,
    r##"{"type":"array","uniqueItems":true,"items":{"$ref":"#/$defs/it"}}"##,
    r##"{"type":"object","properties":{"next":{"$ref":"#/$defs/it"}},"additionalProperties":false}"##,
];

/// Containers of `it`.
const HOLDERS: [&str; 11] = [
    r#""type":"array","items":IT,"uniqueItems":true"#,
    r#""type":"array","items":IT,"uniqueItems":true,"minItems":2"#,
    r#""type":"array","items":IT,"uniqueItems":true,"minItems":7"#,
    r#""type":"array","contains":IT,"uniqueItems":true"#,
    r#""type":"array","items":IT,"not":{"uniqueItems":true}"#,
    r#""type":"object","additionalProperties":IT,"minProperties":5"#,
    r#""type":"object","properties":{"":IT},"minProperties":1"#,
    r#""type":"object","propertyNames":{"pattern":"^(x{7}y)+$"},"additionalProperties":IT,"minProperties":3"#,
    r#""type":"object","propertyNames":{"pattern":"^[ab]+$"},"properties":{"a":IT,"bb":IT}"#,
    r#""type":"object","minProperties":2,"properties":{"b":IT},"dependentRequired":{"a":["b"],"c":["d"],"e":["f"],"g":["h"],"i":["j"],"k":["l"]}"#,
    r#""type":"object","not":{"additionalProperties":{"not":IT}}"#,
];

/// Besides the bytes.
const TOKENS: [&str; 9] = ["\",\"", "},{", "],[", "[[", "[{\"", "\":{\"", "\":[", "1,2,", "\"}],"];

fn machine(schema: &str) -> Option<JsonMachine> {
    let document = Document::parse(schema, &Limits::default()).unwrap();
    let settings = Settings {
        key_order: KeyOrder::Ordered,
        extra_keys: true,
        relax: false,
        openapi: false,
        must_be_object: false,
        writable: Writable::default(),
        documents: &[],
        names: &Default::default(),
    };
    let (interner, fuel) = (Interner::new(1 << 20), &mut Fuel::default());
    let compiled = crate::schema::compile(document.root(), &settings, &interner, fuel).ok()?;
    Some(JsonMachine::new(compiled.nodes, compiled.root, 0))
}

fn cache(lacking: &[u8]) -> BudgetCache {
    let bytes = (0..=255).filter(|byte| !lacking.contains(byte)).map(|byte| vec![byte]);
    let tokens = bytes.chain(TOKENS.map(Vec::from)).chain([b"<stop>".into()]).collect::<Vec<_>>();
    let stop_tokens = Some(vec![tokens.len() as u32 - 1]);
    let options = VocabularyOptions { stop_tokens, ..Default::default() };
    BudgetCache::new(Vocabulary::new(tokens, &options).unwrap(), 1 << 20, u64::MAX)
}

/// `None` if there is none within `limit` bytes.
fn completion(machine: &JsonMachine, store: &mut Store, at: Cursor, limit: u64) -> Option<Vec<u8>> {
    let (mark, mut out) = (JsonMachine::mark(store), Completion::scratch(u64::MAX));
    out.limit = limit.min(5000) as usize;
    let is_written = machine.write_completion(store, at, &mut out);
    JsonMachine::release(store, mark);
    is_written.then_some(out.bytes)
}

/// Mostly writes the machine's own completion, but goes on where that would close the outermost
/// container. So the fillers that it would take next are taken.
fn take_the_fillers(
    machine: &JsonMachine,
    cache: &BudgetCache,
    random: &mut Rng,
) -> Result<(), String> {
    let (store, mut text) = (&mut Store::default(), Vec::new());
    let mut at = Machine::start(machine, store);
    // The least that any bound so far has promised for this step.
    let mut promise = u64::MAX;
    let whims = random.u8(4..40);
    for _ in 0..250 {
        let bound = machine.completion_bound(store, at, cache);
        let rest = completion(machine, store, at, promise.min(bound.base));
        let is_spelled = |rest: &Vec<u8>| rest.iter().all(|&byte| bound.bytes.contains(byte));
        let Some(rest) = rest.filter(|rest| is_spelled(rest) && bound.base < u64::MAX) else {
            let text = String::from_utf8_lossy(&text);
            return Err(format!("{promise} or {} bytes after {text}", bound.base));
        };
        promise = promise.saturating_add(bound.per_token).min(bound.base);

        let whim = random.choice([&TOKENS[..], &[",", "\"", "a", "1", "[", "{"]].concat()).unwrap();
        let wishes = [
            Some(whim.as_bytes()).filter(|_| random.u8(..whims) == 0),
            Some(&b","[..]).filter(|_| rest.len() == 1),
            rest.get(..1).filter(|_| rest.len() > 1),
            Some(whim.as_bytes()),
        ];
        let mut steps = wishes
            .into_iter()
            .flatten()
            .filter_map(|wish| Some((wish, machine.step_text(store, at, wish)?)));
        if let Some((wish, next)) = steps.next() {
            text.extend_from_slice(wish);
            at = next;
        }
    }
    Ok(())
}

#[test]
fn every_completion_is_within_a_finite_bound() {
    let seeds = std::env::var("MASKWRIGHT_SEEDS").map_or(1, |seeds| seeds.parse().unwrap());
    let (cache, mut compiled, mut faults) = (cache(&[]), 0, Vec::new());
    for (holder, value) in HOLDERS.iter().flat_map(|holder| VALUES.map(|value| (holder, value))) {
        let holder = holder.replace("IT", r##"{"$ref":"#/$defs/it"}"##);
        let schema = format!(r#"{{"$defs":{{"it":{value}}},{holder}}}"#);
        let Some(machine) = machine(&schema) else { continue };
        let store = &mut Store::default();
        let start = Machine::start(&machine, store);
        if machine.completion_bound(store, start, &cache).base == u64::MAX {
            // A filler that must count, but is mended, may come out as one that does not.
            let is_counted = holder.contains("contains") || holder.contains(r#""not":{"add"#);
            assert!(
                is_counted && (value.contains("minItems\":2}") || value.contains("minProp")),
                "{schema}"
            );
            continue;
        }
        compiled += 1;
        let mut walks = (0..seeds).map(|seed| Rng::with_seed(compiled + 1000 * seed));
        let fault =
            walks.find_map(|mut random| take_the_fillers(&machine, &cache, &mut random).err());
        faults.extend(fault.map(|fault| format!("{schema}\n{fault}")));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(compiled > 150, "{compiled}");
}

#[test]
fn a_lacking_byte_matters_only_if_a_completion_may_hold_it() {
    let is_ample = |schema: &str, lacking: &[u8]| {
        let (machine, cache, store) =
            (&machine(schema).unwrap(), &cache(lacking), &mut Store::default());
        let (at, left) = (Machine::start(machine, store), 4096);
        let reckoner = Reckoner::new(Place { cache, machine, store, at, left }, &[]);
        reckoner.ample_steps(Place { cache, machine, store, at, left }) > 0
    };
    assert!(is_ample("true", b"\0\n\xc3\xf1"));
    assert!(!is_ample("true", b"}"));
    assert!(!is_ample(r#"{"const":"é"}"#, b"\xc3"));
    assert!(!is_ample(r#"{"pattern":"^é$"}"#, b"\xc3"));
}

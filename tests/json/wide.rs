//! Objects that declare more names than one word of bits holds.

use fastrand::Rng;
use maskwright::{Compiler, JsonOptions};
use serde_json::{Map, json};

use crate::support::*;

#[test]
fn a_name_is_offered_until_it_is_used() {
    let extra =
        ["\"k", "k1", "12", "\":", "\":0,\"", "0\":0", "0,\"k1", "1\":0,\"k1\"", "7\"", "0}"];
    let compiler = Compiler::new(byte_vocabulary(extra.map(Vec::from)));
    let mut random = Rng::with_seed(0);
    for (count, most) in [(64, 64), (65, 65), (130, 100), (1100, 1100), (2100, 2000)] {
        for options in [JsonOptions::default(), any_order()] {
            let names = Vec::from_iter((0..count).map(|n| format!("k{n}")));
            let properties = Map::from_iter(names.iter().map(|name| (name.clone(), json!({}))));
            // The map is sorted, so this is their declared order.
            let required = Vec::from_iter(properties.keys().step_by(7).cloned());
            let schema = json!({
                "properties": properties, "required": required,
                "additionalProperties": false, "maxProperties": most,
            });
            let grammar = compiler.json_schema(&schema.to_string(), &options).unwrap();
            let is_ordered = options.key_order == JsonOptions::default().key_order;

            let (mut matcher, mut unused) = (after(&grammar, "{").unwrap(), names.clone());
            unused.sort();
            for written in 0..most {
                let due = Vec::from_iter(
                    unused.iter().filter(|name| required.binary_search(name).is_ok()),
                );
                let is_offered = |name: &String| match due.binary_search(&name) {
                    Ok(place) => place == 0 || !is_ordered,
                    Err(_) => written + due.len() < most,
                };
                let offered = Vec::from_iter(unused.iter().filter(|name| is_offered(name)));
                let key = |name: &str| Vec::from_iter(format!("\"{name}\"").bytes().map(u32::from));
                let is_checked = written % (most / 8) == 0 || written + 3 > most;
                for name in names.iter().filter(|_| is_checked) {
                    let is_taken = matcher.validate(&key(name)).unwrap() == name.len() + 2;
                    assert_eq!(is_taken, offered.binary_search(&name).is_ok(), "{name} of {count}");
                }
                // Mostly in sorted order, which uses up whole stretches of the list.
                let name = offered
                    [if random.u8(..200) == 0 { random.usize(..offered.len()) } else { 0 }]
                .clone();
                let end = if written + 1 == most { '}' } else { ',' };
                for byte in format!("\"{name}\":0{end}").bytes() {
                    if is_checked {
                        checked_mask(&mut matcher, &|| format!("{name} of {count}"));
                    }
                    assert!(byte != b'}' || !matcher.allows(b','.into()).unwrap());
                    assert!(matcher.accept(byte.into()).unwrap(), "{name} of {count}");
                }
                unused.retain(|other| *other != name);
            }
            assert!(matcher.is_complete());
        }
    }
}

#[test]
fn a_condition_rules_out_names_all_over_a_long_list() {
    let excludes = |n: usize| (format!("a{n}"), json!({"properties": {format!("b{n}"): false}}));
    let schema = json!({"dependentSchemas": Map::from_iter((0..100).map(excludes))});
    let grammar = compile(&schema.to_string());
    for n in [0, 31, 64, 99] {
        let mut matcher = after(&grammar, &format!(r#"{{"b{n}":0,"b5":0,"a6":0,"a{n}"#)).unwrap();
        assert!(!checked_mask(&mut matcher, &String::new).contains(&b'"'.into()));
        assert!(accepts(&grammar, &format!(r#"{{"b{n}":0,"a7":0}}"#)));
        assert!(after(&grammar, &format!(r#"{{"a{n}":0,"b{n}""#)).is_none());
    }
}

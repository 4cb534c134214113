//! How deep objects nest and where a schema recurs, with references followed.

use hashbrown::{HashMap, HashSet};

use crate::document::Value;
use crate::tools::keywords::{Role, has_type, held_by, members, role};

#[derive(Default)]
pub(super) struct Nesting<'d> {
    /// Each object schema with its level, from 1. A recursion is not gone round.
    pub objects: Vec<(Value<'d>, usize)>,
    /// A `$ref` in each loop.
    pub recursions: Vec<Value<'d>>,
}

impl<'d> Nesting<'d> {
    /// `schemas` starts with the root.
    pub fn of(schemas: &[Value<'d>]) -> Self {
        let mut graph = Graph::new(schemas);
        let mut nesting = Self::default();
        let mut levels_above = HashMap::new();
        for &start in schemas {
            for schema in graph.finish_order(start, &mut nesting.recursions).into_iter().rev() {
                let level = levels_above.get(&schema).copied().unwrap_or(0);
                let is_object = has_type(schema, "object") || schema.get("properties").is_some();
                if is_object {
                    nesting.objects.push((schema, level + 1));
                }
                for (keyword, part) in graph.parts(schema) {
                    // A branch or a reference describes the same value, not one inside it.
                    let is_inside = keyword.key().to_ascii_lowercase().ends_with("properties");
                    let above = levels_above.entry(part).or_insert(0);
                    *above = (level + usize::from(is_object && is_inside)).max(*above);
                }
            }
        }
        nesting
    }
}

struct Graph<'d> {
    root: Value<'d>,
    anchors: HashMap<&'d str, Value<'d>>,
    /// The children of each value that a pointer has passed through.
    children: HashMap<Value<'d>, HashMap<String, Value<'d>>>,
    seen: HashSet<Value<'d>>,
}

impl<'d> Graph<'d> {
    fn new(schemas: &[Value<'d>]) -> Self {
        let anchor = |&schema: &Value<'d>| Some((schema.get("$anchor")?.as_str()?, schema));
        let anchors = schemas.iter().filter_map(anchor).collect();
        Self { root: schemas[0], anchors, children: HashMap::new(), seen: HashSet::new() }
    }

    /// The schemas first reached from `start`, each after its parts.
    fn finish_order(&mut self, start: Value<'d>, loops: &mut Vec<Value<'d>>) -> Vec<Value<'d>> {
        let mut order = Vec::new();
        if !self.seen.insert(start) {
            return order;
        }
        let mut open: HashSet<_> = HashSet::from([start]);
        let mut path = vec![(start, self.parts(start).into_iter(), None)];
        while let Some((schema, parts, last_reference)) = path.last_mut() {
            let Some((keyword, part)) = parts.next() else {
                open.remove(schema);
                order.push(*schema);
                path.pop();
                continue;
            };
            let reference = if keyword.key() == "$ref" { Some(keyword) } else { *last_reference };
            if self.seen.insert(part) {
                open.insert(part);
                path.push((part, self.parts(part).into_iter(), reference));
            } else if open.contains(&part) {
                loops.extend(reference);
            }
        }
        order
    }

    /// The schemas that this one applies, each after its keyword.
    fn parts(&mut self, schema: Value<'d>) -> Vec<(Value<'d>, Value<'d>)> {
        let mut parts = Vec::new();
        for keyword in members(schema) {
            if keyword.key() == "$ref" {
                parts.extend(self.target(keyword).map(|target| (keyword, target)));
            } else if role(keyword.key()) != Some(Role::Defines) {
                parts.extend(held_by(keyword).map(|part| (keyword, part)));
            }
        }
        parts
    }

    /// A reference that leads nowhere is left for the compile to report.
    fn target(&mut self, reference: Value<'d>) -> Option<Value<'d>> {
        let fragment = percent_decode(reference.as_str()?.strip_prefix('#')?)?;
        if !fragment.is_empty() && !fragment.starts_with('/') {
            return self.anchors.get(fragment.as_str()).copied();
        }
        fragment.split('/').skip(1).try_fold(self.root, |parent, step| {
            let named = |(index, child): (usize, Value<'d>)| match parent.is_array() {
                true => (index.to_string(), child),
                false => (child.key().to_owned(), child),
            };
            let children = self.children.entry(parent);
            let children =
                children.or_insert_with(|| parent.children().enumerate().map(named).collect());
            children.get(&step.replace("~1", "/").replace("~0", "~")).copied()
        })
    }
}

fn percent_decode(text: &str) -> Option<String> {
    let mut pieces = text.split('%');
    let mut bytes = pieces.next()?.as_bytes().to_vec();
    for piece in pieces {
        let (hex, rest) = piece.split_at_checked(2)?;
        bytes.push(u8::from_str_radix(hex, 16).ok()?);
        bytes.extend(rest.bytes());
    }
    String::from_utf8(bytes).ok()
}

//! How deep objects nest and where a schema recurs, with references followed.

use hashbrown::{HashMap, HashSet};

use crate::document::Value;
use crate::schema::Resolver;
use crate::schema::catalog::{Role, has_type, held_by, members, role};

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
        let mut graph = Graph { references: Resolver::new(schemas[0], &[]), seen: HashSet::new() };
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
    references: Resolver<'d>,
    seen: HashSet<Value<'d>>,
}

impl<'d> Graph<'d> {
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
                // One that leads nowhere is left for the compile to report.
                let target = keyword.as_str().and_then(|text| self.references.target(text));
                parts.extend(target.map(|target| (keyword, target)));
            } else if role(keyword.key()) != Some(Role::Defines) {
                parts.extend(held_by(keyword).map(|part| (keyword, part)));
            }
        }
        parts
    }
}

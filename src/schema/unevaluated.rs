//! Rewrites `unevaluatedProperties` and `unevaluatedItems` into plain rules.
//!
//! A member is evaluated if a subschema that applies to the same value, and passes, speaks of it.
//! So each such subschema gives a cover, with the condition under which it counts.

use super::check::Check;
use super::keywords::prefix;
use super::lit::{Lit, Lits};
use super::load::{Context, Loader, keywords};
use super::resolve::Draft;
use super::term::{Property, Rule, Term};
use super::values::Scalar;
use crate::document::Value;
use crate::error::{CompileError, ErrorKind};

/// Every subset of the conditional covers that go beyond names is tried.
const MAX_CONDITIONAL_COVERS: usize = 8;

/// What one subschema evaluates.
#[derive(Clone, Default)]
struct Cover<'d> {
    names: Vec<&'d str>,
    /// Keys that match one of these, or items that do.
    matching: Lits,
    /// The first positions of an array.
    positions: u32,
    is_total: bool,
}

impl Cover<'_> {
    fn add(&mut self, other: &Self) {
        self.names.extend(&other.names);
        self.matching.extend_from_slice(&other.matching);
        self.positions = self.positions.max(other.positions);
        self.is_total |= other.is_total;
    }

    fn is_only_names(&self) -> bool {
        self.matching.is_empty() && self.positions == 0 && !self.is_total
    }
}

impl<'d> Loader<'_, 'd> {
    #[inline(never)]
    pub fn unevaluated(
        &mut self,
        schema: Value<'d>,
        keyword: Value<'d>,
        context: Context<'d>,
    ) -> Result<Lit, CompileError> {
        let value = self.child(keyword, keyword, context)?;
        let covers = self.covers(schema, keyword, context)?;
        self.terms.origin = Some(keyword);
        let mut always = Cover::default();
        covers.iter().filter(|cover| cover.0 == Lit::TRUE).for_each(|cover| always.add(&cover.1));
        let conditional = covers.iter().filter(|cover| cover.0 != Lit::TRUE);
        let (by_name, wide): (Vec<_>, Vec<_>) =
            conditional.partition(|cover| cover.1.is_only_names());
        if wide.len() > MAX_CONDITIONAL_COVERS {
            return Err(CompileError::new(
                ErrorKind::Unsupported,
                "too many branches decide what is evaluated",
            ));
        }
        let mut choices = Lits::new();
        for subset in 0..1u32 << wide.len() {
            let (mut cover, mut lits) = (always.clone(), Lits::new());
            for (_, (condition, more)) in
                wide.iter().enumerate().filter(|(index, _)| subset >> index & 1 != 0)
            {
                lits.push(*condition);
                cover.add(more);
            }
            self.fuel.spend(cover.names.len() + 3 * cover.matching.len())?;
            if !cover.is_total && keyword.key() == "unevaluatedProperties" {
                self.other_keys(cover, &by_name, value, &mut lits)?;
            } else if !cover.is_total {
                cover.matching.push(value);
                let value = self.terms.any(&cover.matching);
                lits.push(self.terms.add(Term::Items { from: cover.positions, value }));
            }
            choices.push(self.terms.all(&lits));
        }
        Ok(self.terms.any(&choices))
    }

    /// Adds the rules for the keys outside `cover`. One that is covered by name under a condition
    /// needs either that condition or `value`.
    fn other_keys(
        &mut self,
        mut cover: Cover<'d>,
        by_name: &[&(Lit, Cover<'d>)],
        value: Lit,
        lits: &mut Lits,
    ) -> Result<(), CompileError> {
        let keys = !self.terms.any(&cover.matching);
        cover.names.sort_unstable();
        let named = by_name
            .iter()
            .flat_map(|(condition, more)| more.names.iter().map(|&name| (name, *condition)));
        let mut named: Vec<_> =
            named.filter(|(name, _)| cover.names.binary_search(name).is_err()).collect();
        named.sort_by_key(|entry| entry.0);
        self.fuel.spend(20 * (named.len() + cover.names.len()))?;
        for group in named.chunk_by(|a, b| a.0 == b.0) {
            let name = group[0].0;
            let mut ways: Lits = group.iter().map(|entry| entry.1).collect();
            if !Check::new(&self.terms, self.fuel, Scalar::String(name), true).holds(!keys) {
                let passes = self.terms.any(&ways);
                ways = Lits::from_slice(&[
                    self.declare(vec![Property { name, value, index: 0 }]),
                    passes,
                ]);
                lits.push(self.terms.any(&ways));
            }
            cover.names.push(name);
        }
        let except = self.declare(
            cover.names.iter().map(|&name| Property { name, value: Lit::TRUE, index: 0 }).collect(),
        );
        lits.push(self.terms.add(Term::Each(Rule { except, keys, value })));
        Ok(())
    }

    /// The covers of `schema` and of all subschemas that apply in place, with their conditions.
    fn covers(
        &mut self,
        schema: Value<'d>,
        asking: Value<'d>,
        context: Context<'d>,
    ) -> Result<Vec<(Lit, Cover<'d>)>, CompileError> {
        let mut covers = Vec::new();
        let mut seen = hashbrown::HashSet::new();
        let mut pending = vec![(schema, context, Lit::TRUE)];
        while let Some((schema, outer, condition)) = pending.pop() {
            if !schema.is_object()
                || condition == Lit::FALSE
                || !seen.insert((schema, outer, condition))
            {
                continue;
            }
            self.fuel.spend(20 * (schema.len() + 1))?;
            let context = self.context_of(schema, outer);
            let mut cover = Cover::default();
            for keyword in keywords(schema, context).filter(|&keyword| keyword != asking) {
                self.fuel.spend(5 * keyword.len())?;
                self.add_cover(&mut cover, schema, keyword, asking, context)?;
                for (inner, context, test) in self.in_place(schema, keyword, context)? {
                    pending.push((inner, context, self.terms.all(&[condition, test])));
                }
            }
            if !cover.names.is_empty() || !cover.is_only_names() {
                covers.push((condition, cover));
            }
        }
        Ok(covers)
    }

    fn add_cover(
        &mut self,
        cover: &mut Cover<'d>,
        schema: Value<'d>,
        keyword: Value<'d>,
        asking: Value<'d>,
        context: Context<'d>,
    ) -> Result<(), CompileError> {
        match (asking.key() == "unevaluatedItems", keyword.key()) {
            (false, "properties") => cover.names.extend(keyword.children().map(Value::key)),
            (false, "patternProperties") => {
                for member in keyword.children() {
                    cover.matching.push(self.key_pattern(member)?);
                }
            }
            (false, "additionalProperties" | "unevaluatedProperties")
            | (true, "unevaluatedItems") => cover.is_total = true,
            (true, "prefixItems" | "items") if keyword.is_array() => {
                cover.positions = cover.positions.max(keyword.len() as u32)
            }
            (true, "items") => cover.is_total = true,
            (true, "additionalItems") => {
                cover.is_total |= prefix(schema, context).is_some_and(|list| list.key() == "items")
            }
            (true, "contains") if context.resource.draft >= Draft::Of2020 => {
                cover.matching.push(self.load_target(keyword, context)?)
            }
            _ => {}
        }
        Ok(())
    }

    /// The subschemas that `keyword` applies in place, each with what must hold for it to count.
    fn in_place(
        &mut self,
        schema: Value<'d>,
        keyword: Value<'d>,
        context: Context<'d>,
    ) -> Result<Vec<(Value<'d>, Context<'d>, Lit)>, CompileError> {
        let mut found = Vec::new();
        match keyword.key() {
            "$ref" | "$dynamicRef" | "$recursiveRef" => {
                let (target, context) = self.follow(keyword, context)?;
                found.push((target, context, Lit::TRUE));
            }
            "allOf" => found.extend(keyword.children().map(|inner| (inner, context, Lit::TRUE))),
            "anyOf" | "oneOf" => {
                for inner in keyword.children() {
                    found.push((inner, context, self.load_target(inner, context)?));
                }
            }
            "if" => {
                let test = self.load_target(keyword, context)?;
                let passes = self.terms.add(Term::Unordered(test));
                let arms = [
                    (Some(keyword), passes),
                    (schema.get("then"), passes),
                    (schema.get("else"), !passes),
                ];
                found
                    .extend(arms.into_iter().filter_map(|(arm, test)| Some((arm?, context, test))));
            }
            "dependentSchemas" | "dependencies" => {
                for inner in keyword.children() {
                    let has_key = self.has_key(inner.key());
                    found.push((inner, context, self.terms.add(Term::Unordered(has_key))));
                }
            }
            _ => {}
        }
        Ok(found)
    }
}

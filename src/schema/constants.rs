//! The values of `enum` and `const`, as terms.

use super::keywords::number;
use super::lit::Lit;
use super::load::Loader;
use super::term::{Property, Rule, Term};
use super::types::Types;
use super::values::Values;
use crate::document::{Kind, Value};
use crate::error::CompileError;

impl<'d> Loader<'_, 'd> {
    /// Any one of `constants`.
    pub fn constants(
        &mut self,
        constants: impl Iterator<Item = Value<'d>>,
    ) -> Result<Lit, CompileError> {
        let (mut values, mut containers) = (Values::default(), Vec::new());
        for value in constants {
            self.fuel.spend(10)?;
            match value.kind() {
                Kind::Null => values.literals = values.literals | Types::NULL,
                Kind::True => values.literals = values.literals | Types::TRUE,
                Kind::False => values.literals = values.literals | Types::FALSE,
                Kind::String => values.strings.extend(value.as_str()),
                Kind::Number => values.numbers.push((number(value)?, value.source())),
                Kind::Array | Kind::Object => containers.push(self.container(value)?),
            }
        }
        let scalars = self.terms.of_values(values.sorted());
        if containers.is_empty() {
            return Ok(scalars);
        }
        containers.push(scalars);
        Ok(self.terms.any(&containers))
    }

    /// Inner values come first, from a list, so that the stack stays small.
    fn container(&mut self, constant: Value<'d>) -> Result<Lit, CompileError> {
        let (mut pending, mut done) = (vec![(constant, false)], Vec::new());
        while let Some((value, has_parts)) = pending.pop() {
            self.fuel.spend(30)?;
            if has_parts {
                let parts: Vec<_> = done.drain(done.len() - value.len()..).rev().collect();
                done.push(match value.kind() {
                    Kind::Array => self.array_of(&parts),
                    _ => self.object_of(value, &parts),
                });
            } else if value.is_array() || value.is_object() {
                pending.push((value, true));
                pending.extend(value.children().map(|child| (child, false)));
            } else {
                done.push(self.constants(std::iter::once(value))?);
            }
        }
        Ok(done[0])
    }

    fn array_of(&mut self, items: &[Lit]) -> Lit {
        let (terms, length) = (&mut self.terms, items.len() as u32);
        let mut lits = vec![terms.of_types(Types::ARRAY), terms.size(Types::ARRAY, length, length)];
        lits.extend((0..).zip(items).map(|(index, &value)| terms.add(Term::Item { index, value })));
        terms.all(&lits)
    }

    fn object_of(&mut self, object: Value<'d>, values: &[Lit]) -> Lit {
        let names = object.children().map(Value::key);
        let required = self.terms.add(Term::Required(names.clone().collect()));
        let members = (0..).zip(names.zip(values));
        let except = self.declare(
            members.map(|(index, (name, &value))| Property { name, value, index }).collect(),
        );
        let lits = [
            self.terms.of_types(Types::OBJECT),
            except,
            self.terms.add(Term::Unordered(required)),
            self.terms.add(Term::Each(Rule { except, keys: Lit::TRUE, value: Lit::FALSE })),
        ];
        self.terms.all(&lits)
    }
}

//! What each keyword means, as a term.

use std::rc::Rc;

use super::lit::{Lit, Lits};
use super::load::{Context, Loader};
use super::resolve::Draft;
use super::term::{Property, Rule, Term};
use super::types::Types;
use crate::automaton::format;
use crate::automaton::language::Language;
use crate::automaton::text::UNBOUNDED;
use crate::document::{Kind, Value};
use crate::error::{CompileError, ErrorKind};
use crate::interner::SharedDfa;
use crate::number::Decimal;

/// Exact arithmetic is quadratic in the digits. A double has at most 1,100.
const MAX_NUMBER_BYTES: usize = 2048;

type Loaded = Result<Lit, CompileError>;

pub(super) fn expected(what: &str) -> CompileError {
    CompileError::new(ErrorKind::Invalid, format!("the value must be {what}"))
}

pub(super) fn number(value: Value<'_>) -> Result<Decimal, CompileError> {
    if value.as_number().is_some_and(|digits| digits.len() > MAX_NUMBER_BYTES) {
        let message = format!("a number is written with more than {MAX_NUMBER_BYTES} characters");
        return Err(CompileError::new(ErrorKind::Limit, message));
    }
    value.as_number().and_then(Decimal::parse).ok_or_else(|| expected("a number"))
}

/// A bound past what any output reaches is cut down to the largest that is stored.
fn count(value: Value<'_>) -> Result<u32, CompileError> {
    let count = number(value).ok().and_then(|number| number.to_count());
    let count = count.ok_or_else(|| value.blame(expected("an integer that is not negative")))?;
    Ok(count.min(u64::from(UNBOUNDED) - 2) as u32)
}

fn members<'d>(value: Value<'d>) -> Result<impl Iterator<Item = Value<'d>>, CompileError> {
    value.is_object().then(|| value.children()).ok_or_else(|| expected("an object"))
}

fn items<'d>(value: Value<'d>) -> Result<impl Iterator<Item = Value<'d>>, CompileError> {
    value.is_array().then(|| value.children()).ok_or_else(|| expected("an array"))
}

/// The list of schemas for an array's first positions, under either of its names.
pub(super) fn prefix<'d>(schema: Value<'d>, context: Context<'d>) -> Option<Value<'d>> {
    let listed = schema.get("prefixItems").filter(|_| context.resource.draft >= Draft::Of2020);
    listed.or_else(|| schema.get("items").filter(|items| items.is_array()))
}

impl<'d> Loader<'_, 'd> {
    pub fn keyword(&mut self, schema: Value<'d>, value: Value<'d>, context: Context<'d>) -> Loaded {
        match value.key() {
            "$ref" | "$dynamicRef" | "$recursiveRef" => {
                let (target, context) = self.follow(value, context)?;
                self.load_target(target, context)
            }
            "allOf" | "anyOf" | "oneOf" => self.combination(value, context),
            "not" => Ok(!self.child(value, value, context)?),
            "if" => self.conditional(schema, value, context),
            "properties" => self.properties(value, context),
            "patternProperties" | "additionalProperties" | "propertyNames" => {
                self.key_rules(schema, value, context)
            }
            "dependencies" | "dependentRequired" | "dependentSchemas" => {
                self.dependencies(value, context)
            }
            "prefixItems" | "items" | "additionalItems" => self.items(schema, value, context),
            "contains" => self.contains(schema, value, context),
            "unevaluatedProperties" | "unevaluatedItems" => {
                self.unevaluated(schema, value, context)
            }
            _ => self.assertion(schema, value),
        }
    }

    /// Loads a subschema of `keyword`, which is the origin of the next terms again afterwards.
    pub fn child(&mut self, keyword: Value<'d>, schema: Value<'d>, context: Context<'d>) -> Loaded {
        let lit = self.load(schema, context)?;
        self.terms.origin = Some(keyword);
        Ok(lit)
    }

    /// The keywords that hold no schema. They are kept out of the recursion's stack frames.
    #[inline(never)]
    fn assertion(&mut self, schema: Value<'d>, value: Value<'d>) -> Loaded {
        self.fuel.spend(value.source().len() / 8)?;
        let text = || value.as_str().ok_or_else(|| expected("a string"));
        Ok(match value.key() {
            "type" => self.types(value)?,
            "enum" => self.constants(items(value)?)?,
            "const" => self.constants(std::iter::once(value))?,
            "minLength" => self.terms.size(Types::STRING, count(value)?, UNBOUNDED),
            "maxLength" => self.terms.size(Types::STRING, 0, count(value)?),
            "minItems" => self.terms.size(Types::ARRAY, count(value)?, UNBOUNDED),
            "maxItems" => self.terms.size(Types::ARRAY, 0, count(value)?),
            "minProperties" => self.terms.size(Types::OBJECT, count(value)?, UNBOUNDED),
            "maxProperties" => self.terms.size(Types::OBJECT, 0, count(value)?),
            "pattern" => self.pattern(text()?)?,
            "format" => self.format(text()?),
            "required" => self.required(value)?,
            "uniqueItems" => match value.as_bool().ok_or_else(|| expected("`true` or `false`"))? {
                true => self.terms.add(Term::Unique),
                false => Lit::TRUE,
            },
            "multipleOf" => match number(value)? {
                divisor if divisor.is_positive() => {
                    self.terms.add(Term::MultipleOf(Rc::new(divisor)))
                }
                _ => return Err(expected("a number above 0")),
            },
            "exclusiveMinimum" | "exclusiveMaximum" if value.as_bool().is_some() => Lit::TRUE,
            bound => {
                let is_lower = bound.ends_with("inimum");
                let flag =
                    schema.get(if is_lower { "exclusiveMinimum" } else { "exclusiveMaximum" });
                let is_exclusive =
                    flag.is_some_and(|flag| flag == value || flag.kind() == Kind::True);
                self.terms.add(Term::Bound {
                    value: Rc::new(number(value)?),
                    is_lower,
                    is_exclusive,
                })
            }
        })
    }

    fn types(&mut self, value: Value<'d>) -> Loaded {
        let (mut types, mut has_integer) = (Types::NONE, false);
        for name in value
            .children()
            .filter(|_| value.is_array())
            .chain((!value.is_array()).then_some(value))
        {
            let text = name.as_str().ok_or_else(|| expected("a type's name or a list of them"))?;
            let lower = self.settings.openapi.then(|| text.to_ascii_lowercase());
            let kind = match lower.as_deref().unwrap_or(text) {
                "string" => Types::STRING,
                "object" => Types::OBJECT,
                "array" => Types::ARRAY,
                "number" => Types::NUMBER,
                "boolean" => Types::TRUE | Types::FALSE,
                "null" => Types::NULL,
                "integer" => {
                    has_integer = true;
                    Types::NONE
                }
                _ => {
                    let remedy =
                        "the types are string, number, integer, boolean, null, array and object";
                    return Err(CompileError::new(
                        ErrorKind::Invalid,
                        format!("{text:?} is not a type"),
                    )
                    .with_remedy(remedy));
                }
            };
            types = types | kind;
        }
        if !has_integer || types.meets(Types::NUMBER) {
            return Ok(self.terms.of_types(types));
        }
        let lits = [self.terms.of_types(types | Types::NUMBER), self.terms.add(Term::Integer)];
        Ok(self.terms.all(&lits))
    }

    /// OpenAPI's `nullable`, where the envelope says that the schema is in that dialect.
    pub fn allow_null(&mut self, schema: Value<'d>, lit: Lit) -> Lit {
        if !self.settings.openapi || schema.get("nullable").and_then(Value::as_bool) != Some(true) {
            return lit;
        }
        let null = self.terms.of_types(Types::NULL);
        self.terms.any(&[lit, null])
    }

    fn language(&mut self, language: &Language) -> Lit {
        let matches = match language.dfa.is_any() {
            true => Lit::TRUE,
            false => self.terms.add(Term::Matches(SharedDfa(language.dfa.clone()))),
        };
        let lits = [matches, self.terms.size(Types::STRING, language.min, language.max)];
        self.terms.all(&lits)
    }

    pub fn pattern(&mut self, source: &'d str) -> Loaded {
        if let Some(&lit) = self.patterns.get(source) {
            return Ok(lit);
        }
        let language = self.interner.pattern(source, self.fuel)?;
        self.automaton_bytes += language.dfa.memory_bytes();
        let lit = self.language(&language);
        self.patterns.insert(source, lit);
        Ok(lit)
    }

    fn format(&mut self, name: &str) -> Lit {
        let Some(format) = format::lookup(name) else { return Lit::TRUE };
        let (narrow, wide) = (self.language(&format.narrow), self.language(&format.wide));
        if narrow == wide { narrow } else { self.terms.add(Term::Between { narrow, wide }) }
    }

    fn required(&mut self, value: Value<'d>) -> Loaded {
        let names = value
            .is_array()
            .then(|| value.children().map(Value::as_str).collect::<Option<Rc<[_]>>>());
        match names.flatten() {
            Some(names) if names.is_empty() => Ok(Lit::TRUE),
            Some(names) => Ok(self.terms.add(Term::Required(names))),
            None if value.as_bool().is_some() => Err(expected("an array of names")
                .with_remedy("list the property in the `required` of its object")),
            None => Err(expected("an array of names")),
        }
    }

    fn combination(&mut self, value: Value<'d>, context: Context<'d>) -> Loaded {
        let lits = items(value)?
            .map(|item| self.child(value, item, context))
            .collect::<Result<Lits, _>>()?;
        Ok(match value.key() {
            "allOf" => self.terms.all(&lits),
            "anyOf" => self.terms.any(&lits),
            _ => self.terms.one(&lits),
        })
    }

    fn conditional(&mut self, schema: Value<'d>, value: Value<'d>, context: Context<'d>) -> Loaded {
        let mut arm =
            |key| schema.get(key).map_or(Ok(Lit::TRUE), |arm| self.child(value, arm, context));
        let (then, otherwise) = (arm("then")?, arm("else")?);
        let test = if then == otherwise { Lit::TRUE } else { self.child(value, value, context)? };
        Ok(self.terms.branch(test, then, otherwise))
    }

    pub fn declare(&mut self, mut properties: Vec<Property<'d>>) -> Lit {
        properties.sort_unstable_by_key(|property| property.name);
        properties.dedup_by_key(|property| property.name);
        self.terms.add(Term::Properties(properties.into()))
    }

    fn properties(&mut self, value: Value<'d>, context: Context<'d>) -> Loaded {
        if let Some(&lit) = self.declarations.get(&(value, context)) {
            return Ok(lit);
        }
        let mut properties = Vec::with_capacity(value.len());
        for (index, member) in (0..).zip(members(value)?) {
            properties.push(Property {
                name: member.key(),
                value: self.child(value, member, context)?,
                index,
            });
        }
        let lit = self.declare(properties);
        self.declarations.insert((value, context), lit);
        Ok(lit)
    }

    /// The keys that match the name of a member of `patternProperties`.
    pub fn key_pattern(&mut self, member: Value<'d>) -> Loaded {
        self.pattern(member.key()).or_else(|error| {
            self.fail(
                member,
                error.map(|fault| fault.keyword = Some("patternProperties".to_owned())),
            )
        })
    }

    fn key_rules(&mut self, schema: Value<'d>, value: Value<'d>, context: Context<'d>) -> Loaded {
        let mut lits = Lits::new();
        if value.key() == "patternProperties" {
            for member in members(value)? {
                let (keys, value) =
                    (self.key_pattern(member)?, self.child(value, member, context)?);
                lits.push(self.terms.add(Term::Each(Rule { except: Lit::FALSE, keys, value })));
            }
            return Ok(self.terms.all(&lits));
        }
        let inner = self.child(value, value, context)?;
        if value.key() == "propertyNames" {
            return Ok(self.terms.add(Term::Each(Rule {
                except: Lit::FALSE,
                keys: !inner,
                value: Lit::FALSE,
            })));
        }
        let declared = schema.get("properties").filter(|properties| properties.is_object());
        let except =
            declared.map_or(Ok(Lit::FALSE), |declared| self.properties(declared, context))?;
        for member in schema
            .get("patternProperties")
            .filter(|patterns| patterns.is_object())
            .into_iter()
            .flat_map(Value::children)
        {
            lits.push(!self.key_pattern(member)?);
        }
        self.terms.origin = Some(value);
        let keys = self.terms.all(&lits);
        Ok(self.terms.add(Term::Each(Rule { except, keys, value: inner })))
    }

    /// An object that has the key.
    pub fn has_key(&mut self, name: &'d str) -> Lit {
        let lits =
            [self.terms.of_types(Types::OBJECT), self.terms.add(Term::Required([name].into()))];
        self.terms.all(&lits)
    }

    fn dependencies(&mut self, value: Value<'d>, context: Context<'d>) -> Loaded {
        let mut lits = Lits::new();
        for member in members(value)? {
            let is_list = value.key() == "dependentRequired"
                || value.key() == "dependencies" && member.is_array();
            let then = match is_list {
                true => self.required(member).map_err(|error| member.blame(error))?,
                false => self.child(value, member, context)?,
            };
            if then != Lit::TRUE {
                let (test, then) =
                    (self.has_key(member.key()), self.terms.add(Term::Unordered(then)));
                lits.push(self.terms.branch(test, then, Lit::TRUE));
            }
        }
        Ok(self.terms.all(&lits))
    }

    fn items(&mut self, schema: Value<'d>, value: Value<'d>, context: Context<'d>) -> Loaded {
        if value.key() == "prefixItems" || value.key() == "items" && value.is_array() {
            let mut lits = Lits::new();
            for (index, item) in (0..).zip(items(value)?) {
                let value = self.child(value, item, context)?;
                lits.extend(
                    (value != Lit::TRUE).then(|| self.terms.add(Term::Item { index, value })),
                );
            }
            return Ok(self.terms.all(&lits));
        }
        let listed = match value.key() {
            "items" => prefix(schema, context),
            _ => match schema.get("items").filter(|items| items.is_array()) {
                None => return Ok(Lit::TRUE),
                listed => listed,
            },
        };
        let from = listed.map_or(0, Value::len) as u32;
        let value = self.child(value, value, context)?;
        Ok(if value == Lit::TRUE { value } else { self.terms.add(Term::Items { from, value }) })
    }

    fn contains(&mut self, schema: Value<'d>, value: Value<'d>, context: Context<'d>) -> Loaded {
        let bound = |key| {
            schema
                .get(key)
                .filter(|_| context.resource.draft >= Draft::Of2019)
                .map(count)
                .transpose()
        };
        let (least, most) =
            (bound("minContains")?.or(Some(1)).filter(|&count| count > 0), bound("maxContains")?);
        let value = self.child(value, value, context)?;
        let bounds = [(least, true), (most, false)].into_iter();
        let lits = bounds.filter_map(|(count, is_least)| {
            Some(self.terms.add(Term::Contains { value, count: count?, is_least }))
        });
        let lits: Lits = lits.collect();
        Ok(self.terms.all(&lits))
    }
}

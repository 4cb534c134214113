//! Compiling a JSON Schema, bare or in an envelope.

use std::sync::{Arc, LazyLock};

use super::Compiler;
use super::grammar::{Compiled, Grammar};
use crate::document::{Document, Value};
use crate::error::{CompileError, Diagnostic};
use crate::json::{JsonMachine, KeyOrder};
use crate::limits::{Fuel, Limits};
use crate::schema::{self, Settings, Writable};
use crate::tools::constraint::Wrapped;

use crate::tools::{Profile, envelope, lint, profile};

/// How a JSON Schema is read, and how its documents are spelled.
#[derive(Clone, Debug)]
pub struct JsonOptions {
    /// The order of an object's keys.
    pub key_order: KeyOrder,
    /// The most bytes of white space in one gap. The default is 40.
    pub max_whitespace: u32,
    /// When false, an object that declares keys and is silent on others takes no others.
    /// A tool's arguments and a schema under `strict: true` always get that.
    pub extra_keys: bool,
    /// A provider's rules that the schema must keep to.
    pub profile: Option<Profile>,
    /// Leaves out the constraints that cannot be enforced instead of failing, and lists them in
    /// [`Grammar::relaxed`].
    pub relax: bool,
    /// Further documents that references may lead to: a URI and a JSON text each.
    pub documents: Vec<(String, String)>,
}

impl Default for JsonOptions {
    fn default() -> Self {
        Self {
            key_order: KeyOrder::Ordered,
            max_whitespace: 40,
            extra_keys: true,
            profile: None,
            relax: false,
            documents: Vec::new(),
        }
    }
}

impl JsonOptions {
    /// The options as part of a cache key.
    pub(super) fn to_bytes(&self) -> Vec<u8> {
        let Self { key_order, max_whitespace, extra_keys, profile, relax, documents } = self;
        let profile = profile.map_or(0, |profile| profile as u8 + 1);
        let mut bytes = vec![*key_order as u8, (*extra_keys).into(), profile, (*relax).into()];
        bytes.extend(max_whitespace.to_le_bytes());
        for text in documents.iter().flat_map(|(uri, text)| [uri, text]) {
            bytes.extend(text.len().to_le_bytes());
            bytes.extend(text.as_bytes());
        }
        bytes
    }
}

impl Compiler {
    /// Compiles a JSON Schema. `text` may also be one tool, which stands for its arguments, or a
    /// response format.
    pub fn json_schema(&self, text: &str, options: &JsonOptions) -> Result<Grammar, CompileError> {
        self.cached("json_schema", text, options.to_bytes(), |text| {
            let limits = &self.0.limits;
            let document = Document::parse(text, limits)?;
            let wrapped = envelope::single_schema(document.root())?;
            let (machine, relaxed) = self.json_machine(wrapped, options, &mut self.fuel())?;
            let (text, limits, profile) = (text.clone(), limits.clone(), options.profile);
            let warnings = move || warnings(&text, &limits, profile).unwrap_or_default();
            Ok(Compiled {
                program: Arc::new(machine),
                warnings: LazyLock::new(Box::new(warnings)),
                relaxed,
                missing_schema: wrapped.schema.and_then(lint::missing_schema).map(Box::new),
                reader: None,
            })
        })
    }

    /// The machine of one schema, and the constraints that it leaves out.
    pub(super) fn json_machine(
        &self,
        wrapped: Wrapped<'_>,
        options: &JsonOptions,
        fuel: &mut Fuel,
    ) -> Result<(JsonMachine, Vec<Diagnostic>), CompileError> {
        self.narrowed_machine(wrapped, Writable::default(), options, fuel)
    }

    /// The same, where not every key and string can be written.
    pub(super) fn narrowed_machine(
        &self,
        wrapped: Wrapped<'_>,
        writable: Writable,
        options: &JsonOptions,
        fuel: &mut Fuel,
    ) -> Result<(JsonMachine, Vec<Diagnostic>), CompileError> {
        let limits = &self.0.limits;
        let implied;
        let schema = match wrapped.schema {
            Some(schema) => schema,
            None => {
                let text =
                    if wrapped.any_object { r#"{"type":"object"}"# } else { r#"{"const":{}}"# };
                implied = Document::parse(text, &Limits::default())?;
                implied.root()
            }
        };
        let name_tool =
            |error: CompileError| error.map(|fault| fault.tool = wrapped.tool.map(str::to_owned));
        if let Some((schema, profile)) = wrapped.schema.zip(options.profile) {
            profile::check(schema, profile).map_err(name_tool)?;
        }
        let others = options.documents.iter().map(|(uri, text)| {
            fuel.spend(text.len() / 2)?;
            // A position would be taken for one in the schema.
            let in_document = |fault: &mut Diagnostic| {
                let place = fault
                    .position
                    .take()
                    .map(|at| format!(", line {}, column {}", at.line, at.column));
                fault.message =
                    format!("in {uri:?}{}: {}", place.unwrap_or_default(), fault.message);
            };
            Ok((
                uri.as_str(),
                Document::parse(text, limits).map_err(|error| error.map(in_document))?,
            ))
        });
        let others = others.collect::<Result<Vec<_>, CompileError>>()?;
        let documents: Vec<_> =
            others.iter().map(|(uri, document)| (*uri, document.root())).collect();
        let settings = Settings {
            key_order: options.key_order,
            extra_keys: options.extra_keys && !wrapped.closed,
            relax: options.relax,
            openapi: wrapped.openapi,
            must_be_object: wrapped.is_tool,
            writable,
            documents: &documents,
            names: &typed_arena::Arena::with_capacity(0),
        };
        let compiled =
            schema::compile(schema, &settings, &self.0.interner, fuel).map_err(name_tool)?;
        Ok((
            JsonMachine::new(compiled.nodes, compiled.root, options.max_whitespace),
            compiled.relaxed,
        ))
    }
}

fn warnings(text: &str, limits: &Limits, profile: Option<Profile>) -> Option<Vec<Diagnostic>> {
    let document = Document::parse(text, limits).ok()?;
    let schema = envelope::single_schema(document.root()).ok()?.schema?;
    Some(schema_warnings(schema, profile))
}

pub(super) fn schema_warnings(schema: Value<'_>, profile: Option<Profile>) -> Vec<Diagnostic> {
    let mut warnings = lint::warnings(schema);
    warnings.extend(
        profile.and_then(|profile| profile::check(schema, profile).ok()).into_iter().flatten(),
    );
    warnings
}

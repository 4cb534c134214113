//! JSON Schema to the nodes of the JSON machine.
//!
//! `load` reads keywords into terms, `tableau` expands a term into the cases of each type, and
//! `solver` does that for every value that a document can hold.

mod arrays;
pub(crate) mod catalog;
mod check;
mod constants;
mod factors;
mod keywords;
mod lit;
mod load;
mod members;
mod objects;
mod options;
mod resolve;
mod scalars;
mod solver;
mod tableau;
mod term;
mod types;
mod unevaluated;
mod values;

use std::sync::Arc;

use typed_arena::Arena;

use self::lit::Lit;
use self::load::Loader;
pub(crate) use self::resolve::Resolver;
use self::solver::Solver;
use self::term::{Rule, Term};
use self::types::Types;
use crate::automaton::dfa::Dfa;
use crate::document::Value;
use crate::error::{CompileError, Diagnostic, ErrorKind};
use crate::interner::{Interner, SharedDfa};
use crate::json::KeyOrder;
use crate::json::nodes::{NodeId, Nodes};
use crate::limits::Fuel;

/// Each keyword that only the solver finds too hard costs one more attempt.
const MAX_ATTEMPTS: usize = 32;

pub(crate) struct Settings<'d> {
    pub key_order: KeyOrder,
    pub extra_keys: bool,
    pub relax: bool,
    /// Reads OpenAPI's `nullable`, and type names in either case.
    pub openapi: bool,
    /// The value is a tool's arguments.
    pub must_be_object: bool,
    pub writable: Writable,
    /// What references may lead to, by URI.
    pub documents: &'d [(&'d str, Value<'d>)],
    /// Holds the names of keys that the text does not spell out.
    pub names: &'d Arena<u8>,
}

/// What a tool format leaves of the keys and strings. It opens no object to further keys.
#[derive(Default)]
pub(crate) struct Writable {
    /// The keys and the strings of the root's own members.
    pub members: Option<[Arc<Dfa>; 2]>,
    /// The strings and undeclared keys at any depth.
    pub strings: Option<Arc<Dfa>>,
    /// All keys at any depth.
    pub keys: Option<Arc<Dfa>>,
}

pub(crate) struct Schema {
    pub nodes: Nodes,
    pub root: NodeId,
    /// The constraints that `relax` left out.
    pub relaxed: Vec<Diagnostic>,
}

pub(crate) fn compile<'d>(
    schema: Value<'d>,
    settings: &Settings<'d>,
    interner: &Interner,
    fuel: &mut Fuel,
) -> Result<Schema, CompileError> {
    let (mut skipped, mut relaxed) = (Vec::new(), Vec::new());
    loop {
        let start = fuel.spent();
        let (place, error) = match attempt(schema, settings, &skipped, interner, fuel) {
            Ok(mut compiled) => {
                compiled.relaxed.append(&mut relaxed);
                return Ok(compiled);
            }
            Err(failure) => failure,
        };
        let error = place.unwrap_or(schema).blame(error);
        let is_too_hard = matches!(error.kind(), ErrorKind::Unsupported | ErrorKind::Limit);
        match place
            .filter(|place| is_too_hard && !skipped.contains(place) && skipped.len() < MAX_ATTEMPTS)
        {
            Some(keyword) if settings.relax => skipped.push(keyword),
            _ => return Err(error),
        }
        relaxed.push(error.fault().clone());
        fuel.refund_attempt(start);
    }
}

/// A failure comes with the keyword to blame, if one is known.
fn attempt<'d>(
    schema: Value<'d>,
    settings: &Settings<'d>,
    skipped: &[Value<'d>],
    interner: &Interner,
    fuel: &mut Fuel,
) -> Result<Schema, (Option<Value<'d>>, CompileError)> {
    // The text has been parsed, which counts toward the time that a refusal takes.
    fuel.charge(schema.source().len() / 2);
    let mut loader = Loader::new(schema, settings, skipped, interner, fuel);
    let mut root = loader.load_root().map_err(|error| (loader.exhausted_by, error))?;
    let Loader { mut terms, relaxed, automaton_bytes, .. } = loader;
    if settings.must_be_object {
        let object = terms.of_types(Types::OBJECT);
        root = terms.and(root, object);
    }
    if let Some([keys, strings]) = &settings.writable.members {
        let [keys, value] =
            [keys, strings].map(|dfa| terms.add(Term::Matches(SharedDfa(dfa.clone()))));
        let keys =
            terms.add(Term::Each(Rule { except: Lit::FALSE, keys: !keys, value: Lit::FALSE }));
        let strings = terms.add(Term::Each(Rule { except: Lit::FALSE, keys: Lit::TRUE, value }));
        root = terms.all(&[root, keys, strings]);
    }
    let loading_work = terms.copy_work();
    fuel.charge(loading_work);
    let mut solver = Solver::new(terms, root, settings, interner, fuel);
    let root = solver.solve();
    solver.fuel.charge(solver.terms.copy_work() - loading_work);
    let root = root.map_err(|error| (solver.culprit, error))?;
    solver.fuel.spend(0).map_err(|error| (None, error))?;
    let mut nodes = solver.nodes;
    nodes.automaton_bytes += automaton_bytes;
    Ok(Schema { nodes, root, relaxed: relaxed.into_iter().map(|entry| entry.1).collect() })
}

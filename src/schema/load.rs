//! Walks a schema and its references, and turns each subschema into a term.

use hashbrown::HashMap;

use super::Settings;
use super::lit::{Lit, Lits};
use super::resolve::{Draft, Resolver, Resource, Target};
use super::term::{Term, Terms};
use crate::document::{Kind, Value};
use crate::error::{CompileError, Diagnostic, ErrorKind};
use crate::interner::Interner;
use crate::limits::Fuel;

/// Deeper subschemas wait on a list, so that the stack stays small.
const MAX_DEPTH: u32 = 40;
/// Locating a fault is linear in the text.
const MAX_FAULTS: usize = 100;

/// What a subschema's meaning depends on, beside its text.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Context<'d> {
    pub resource: Resource<'d>,
    /// An index into `Loader::scopes`.
    scope: u32,
}

#[derive(Clone, Copy)]
enum Progress {
    /// With the reference that stands in for it, once something has needed one.
    Open(Option<Lit>),
    Done(Lit),
}

pub(super) struct Loader<'a, 'd> {
    pub terms: Terms<'d>,
    pub settings: &'a Settings<'d>,
    pub interner: &'a Interner,
    pub fuel: &'a mut Fuel,
    /// Keywords and subschemas that are left out because an earlier attempt could not enforce them.
    skipped: &'a [Value<'d>],
    pub relaxed: Vec<(Value<'d>, Diagnostic)>,
    pub automaton_bytes: usize,
    pub patterns: HashMap<&'d str, Lit>,
    /// Each `properties`, which `additionalProperties` asks for again.
    pub declarations: HashMap<(Value<'d>, Context<'d>), Lit>,
    /// The keyword at which the fuel ran out.
    pub exhausted_by: Option<Value<'d>>,
    error: Option<CompileError>,
    resolver: Resolver<'d>,
    targets: HashMap<(Value<'d>, u32), Progress>,
    deferred: Vec<(Value<'d>, Context<'d>, Lit)>,
    /// Each dynamic scope: the outermost schema for each dynamic anchor's name.
    scopes: Vec<Vec<(&'d str, Target<'d>)>>,
    /// The scope inside a resource, by the resource's root and the scope outside it.
    inner_scopes: HashMap<(Value<'d>, u32), u32>,
    /// Scopes cost time, so they are tracked only once a dynamic reference has been met.
    tracks_scopes: bool,
    has_dynamic_reference: bool,
    depth: u32,
}

impl<'a, 'd> Loader<'a, 'd> {
    pub fn new(
        root: Value<'d>,
        settings: &'a Settings<'d>,
        skipped: &'a [Value<'d>],
        interner: &'a Interner,
        fuel: &'a mut Fuel,
    ) -> Self {
        let most_copy_work = usize::try_from(fuel.limits.compile_work / 4).unwrap_or(usize::MAX);
        Self {
            terms: Terms::new((root.source().len() / 48).clamp(16, 4096), most_copy_work),
            settings,
            interner,
            fuel,
            skipped,
            relaxed: Vec::new(),
            automaton_bytes: 0,
            patterns: HashMap::new(),
            declarations: HashMap::new(),
            exhausted_by: None,
            error: None,
            resolver: Resolver::new(root, settings.documents),
            targets: HashMap::new(),
            deferred: Vec::new(),
            scopes: vec![Vec::new()],
            inner_scopes: HashMap::new(),
            tracks_scopes: false,
            has_dynamic_reference: false,
            depth: 0,
        }
    }

    pub fn load_root(&mut self) -> Result<Lit, CompileError> {
        let resource = self.resolver.main;
        let context = self.enter(resource, 0);
        let root = self.load_target(resource.root, context)?;
        while let Some((schema, context, stand_in)) = self.deferred.pop() {
            let lit = self.load(schema, context)?;
            self.bind(stand_in, lit);
        }
        if self.has_dynamic_reference && !self.tracks_scopes {
            self.tracks_scopes = true;
            (self.error, self.relaxed, self.targets, self.declarations) = Default::default();
            return self.load_root();
        }
        self.terms.link().map_err(|lit| {
            let message = "the references form a loop that never descends into a value";
            self.terms.origin_of(lit).unwrap_or(resource.root).error(ErrorKind::Reference, message)
        })?;
        self.error.take().map_or(Ok(root), Err)
    }

    fn stand_in(&mut self) -> Lit {
        self.terms.targets.push(Lit::TRUE);
        self.terms.add(Term::Ref(self.terms.targets.len() as u32 - 1))
    }

    fn bind(&mut self, stand_in: Lit, lit: Lit) {
        if let &Term::Ref(index) = self.terms.term(stand_in) {
            self.terms.targets[index as usize] = lit;
        }
    }

    /// The context inside `resource`, coming from the dynamic scope `scope`.
    fn enter(&mut self, resource: Resource<'d>, outer: u32) -> Context<'d> {
        if !self.tracks_scopes {
            return Context { resource, scope: outer };
        }
        let scope = self.inner_scopes.entry((resource.root, outer)).or_insert_with(|| {
            let mut anchors =
                [&self.scopes[outer as usize], self.resolver.dynamic_anchors(resource)].concat();
            self.fuel.charge((20 + self.scopes.len()) * (anchors.len() + 1));
            // Of two with one name, the outer stays.
            anchors.sort_by_key(|anchor| anchor.0);
            anchors.dedup_by_key(|anchor| anchor.0);
            self.scopes.iter().position(|known| *known == anchors).unwrap_or_else(|| {
                self.scopes.push(anchors);
                self.scopes.len() - 1
            }) as u32
        });
        Context { resource, scope: *scope }
    }

    /// The context of a subschema that stands in `outer`.
    pub fn context_of(&mut self, schema: Value<'d>, outer: Context<'d>) -> Context<'d> {
        match outer.resource.enter(schema, |key| schema.get(key)) {
            resource if resource == outer.resource => outer,
            resource => self.enter(resource, outer.scope),
        }
    }

    /// Fails only when the compile cannot go on. Other faults are collected.
    pub fn load(&mut self, schema: Value<'d>, outer: Context<'d>) -> Result<Lit, CompileError> {
        match schema.kind() {
            Kind::True => return Ok(Lit::TRUE),
            Kind::False => return Ok(Lit::FALSE),
            Kind::Object => {}
            _ => {
                return self.fail(
                    schema,
                    CompileError::new(
                        ErrorKind::Invalid,
                        "a schema is an object, `true` or `false`",
                    ),
                );
            }
        }
        if self.skipped.contains(&schema) {
            return Ok(self.unenforced());
        }
        if self.depth >= MAX_DEPTH {
            let stand_in = self.stand_in();
            self.deferred.push((schema, outer, stand_in));
            return Ok(stand_in);
        }
        self.fuel.spend(20 * (schema.len() + 1)).map_err(|error| schema.blame(error))?;
        let context = self.context_of(schema, outer);
        self.depth += 1;
        let mut lits = Lits::new();
        for keyword in keywords(schema, context) {
            self.terms.origin = Some(keyword);
            lits.push(match self.skipped.contains(&keyword) {
                true => self.unenforced(),
                false => self
                    .keyword(schema, keyword, context)
                    .or_else(|error| self.fail(keyword, error))?,
            });
        }
        self.depth -= 1;
        self.terms.origin = Some(schema);
        let lit = self.terms.all(&lits);
        Ok(self.allow_null(schema, lit))
    }

    /// Like `load`, once for each schema however often it is asked for. That ends recursion.
    pub fn load_target(
        &mut self,
        schema: Value<'d>,
        context: Context<'d>,
    ) -> Result<Lit, CompileError> {
        let key = (schema, context.scope);
        match self.targets.get(&key).copied() {
            Some(Progress::Done(lit) | Progress::Open(Some(lit))) => return Ok(lit),
            Some(Progress::Open(None)) => {
                let stand_in = self.stand_in();
                self.targets.insert(key, Progress::Open(Some(stand_in)));
                return Ok(stand_in);
            }
            None => self.targets.insert(key, Progress::Open(None)),
        };
        let lit = self.load(schema, context)?;
        if let Some(Progress::Open(Some(stand_in))) = self.targets.insert(key, Progress::Done(lit))
        {
            self.bind(stand_in, lit);
        }
        Ok(lit)
    }

    /// Where `$ref`, `$dynamicRef` or `$recursiveRef` leads.
    pub fn follow(
        &mut self,
        keyword: Value<'d>,
        context: Context<'d>,
    ) -> Result<(Value<'d>, Context<'d>), CompileError> {
        let reference = keyword.as_str().ok_or_else(|| super::keywords::expected("a string"))?;
        self.fuel.spend(50 + reference.len() / 2)?;
        let target = self.resolver.resolve(context.resource, reference);
        self.resolver.check_uris()?;
        let mut target = target.ok_or_else(|| {
            let error = CompileError::new(
                ErrorKind::Reference,
                format!("the reference {reference:?} leads nowhere"),
            );
            match reference.starts_with('#') {
                true => error,
                false => error.with_remedy(
                    "nothing is fetched: inline that document, or hand it in by its URI",
                ),
            }
        })?;
        if keyword.key() != "$ref" {
            self.has_dynamic_reference = true;
            let name = reference.split_once('#').map_or("", |parts| parts.1);
            let (own, scope) =
                (self.resolver.dynamic_anchors(target.1), &self.scopes[context.scope as usize]);
            self.fuel.spend((own.len() + scope.len()) / 2)?;
            let is_dynamic = own.contains(&(name, target));
            let outermost = scope.iter().find(|anchor| anchor.0 == name);
            target = outermost.filter(|_| is_dynamic).map_or(target, |anchor| anchor.1);
        }
        Ok((target.0, self.enter(target.1, context.scope)))
    }

    fn unenforced(&mut self) -> Lit {
        self.terms.add(Term::Relaxed(self.terms.count() as u32))
    }

    /// Notes a fault, and gives a term to go on with.
    #[cold]
    pub fn fail(&mut self, place: Value<'d>, error: CompileError) -> Result<Lit, CompileError> {
        let is_fatal = error.faults().len() >= MAX_FAULTS || !self.fuel.charge(0);
        let error = place.blame(error);
        let locating_work = error.fault().position.map_or(0, |position| position.offset / 24);
        let can_relax = matches!(
            error.kind(),
            ErrorKind::Unsupported | ErrorKind::Limit | ErrorKind::Reference
        );
        match &mut self.error {
            _ if is_fatal => {
                self.exhausted_by.get_or_insert(place);
                return Err(error);
            }
            _ if self.settings.relax && can_relax => {
                self.fuel.charge(locating_work);
                if self.relaxed.iter().all(|(known, _)| *known != place) {
                    self.relaxed.push((place, error.fault().clone()));
                }
            }
            Some(first) if first.faults().len() >= MAX_FAULTS => return Err(first.clone()),
            Some(first) if first.faults().contains(error.fault()) => {
                _ = self.fuel.charge(locating_work)
            }
            Some(first) => first.merge(error),
            None => self.error = Some(error),
        }
        Ok(self.unenforced())
    }
}

/// The members of a schema that count. Up to draft 7, `$ref` hides its siblings.
pub(super) fn keywords<'d>(
    schema: Value<'d>,
    context: Context<'d>,
) -> impl Iterator<Item = Value<'d>> + use<'d> {
    let draft = context.resource.draft;
    let only = if draft <= Draft::Seven { schema.get("$ref") } else { None };
    schema.children().filter(move |&member| {
        only.is_none_or(|only| only == member)
            && super::catalog::introduced(member.key()).is_some_and(|since| since <= draft)
    })
}

//! Turns terms into the nodes and cases that the JSON machine runs.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Settings;
use super::arrays::ArrayDraft;
use super::check::Check;
use super::lit::Lit;
use super::objects::ObjectDraft;
use super::scalars::{self, ScalarDraft};
use super::term::{Term, Terms};
use super::types::Types;
use super::values::Scalar;
use crate::document::Value;
use crate::error::{CompileError, ErrorKind};
use crate::interner::Interner;
use crate::json::nodes::{Case, CaseId, Node, NodeId, Nodes};
use crate::limits::Fuel;

/// How deep one solve may ask for others. Past it, less is shared and pruned early.
const MAX_DEPTH: u32 = 10;

#[derive(Clone)]
enum Solved {
    Open,
    /// `is_narrowed`: some values were left out, so having no case proves nothing.
    Done {
        cases: Rc<[CaseId]>,
        is_narrowed: bool,
    },
}

pub(super) struct Solver<'a, 'd> {
    pub terms: Terms<'d>,
    pub settings: &'a Settings<'d>,
    pub interner: &'a Interner,
    pub fuel: &'a mut Fuel,
    pub nodes: Nodes,
    pub options: FxHashMap<Lit, Rc<[Lit]>>,
    pub widest_choice: usize,
    /// The fuel of one look at a term. Long keys make that dearer.
    pub visit_work: usize,
    /// Counts the times that a set was replaced by a subset of it.
    pub narrowings: u32,
    /// Set while questions are answered without solving anything, which `skipped_probes` counts.
    pub is_shallow: bool,
    pub skipped_probes: u32,
    /// The keyword to blame if the work runs out or a case cannot be built.
    pub culprit: Option<Value<'d>>,
    /// Whether the root is being solved.
    pub is_at_root: bool,
    root: Lit,
    solved: FxHashMap<(Lit, Types), Solved>,
    node_ids: FxHashMap<Lit, NodeId>,
    node_terms: Vec<Lit>,
    case_origins: Vec<Option<Value<'d>>>,
    literal_cases: [Option<CaseId>; 8],
    depth: u32,
}

impl<'a, 'd> Solver<'a, 'd> {
    pub fn new(
        terms: Terms<'d>,
        root: Lit,
        settings: &'a Settings<'d>,
        interner: &'a Interner,
        fuel: &'a mut Fuel,
    ) -> Self {
        let expected = 2 * terms.count() / 3;
        let mut nodes = Nodes::default();
        nodes.nodes.reserve(expected);
        nodes.cases.reserve(expected);
        Self {
            root: terms.resolve(root),
            visit_work: 3 + terms.longest_name / 128,
            terms,
            settings,
            interner,
            fuel,
            nodes,
            options: FxHashMap::default(),
            widest_choice: 0,
            narrowings: 0,
            is_shallow: false,
            skipped_probes: 0,
            culprit: None,
            is_at_root: false,
            solved: FxHashMap::with_capacity_and_hasher(expected, Default::default()),
            node_ids: FxHashMap::with_capacity_and_hasher(expected, Default::default()),
            node_terms: Vec::with_capacity(expected),
            case_origins: Vec::with_capacity(expected),
            literal_cases: [None; 8],
            depth: 0,
        }
    }

    /// Builds and prunes every node that the root leads to.
    pub fn solve(&mut self) -> Result<NodeId, CompileError> {
        let root = self.node(self.root);
        let (mut order, mut is_seen, mut pending) = (Vec::new(), Vec::new(), vec![(root, true)]);
        while let Some((id, is_entering)) = pending.pop() {
            is_seen.resize(self.node_terms.len(), false);
            if !is_entering {
                order.push(id);
            } else if !std::mem::replace(&mut is_seen[id as usize], true) {
                self.fill(id)?;
                pending.push((id, false));
                let waiting = pending.len();
                for &case in &self.nodes.node(id).cases {
                    self.nodes.case(case).for_each_child(|child| pending.push((child, true)));
                }
                self.fuel.spend(10 + self.nodes.node(id).cases.len() + pending.len() - waiting)?;
            }
        }
        self.nodes.prune(&order, self.fuel).map_err(|(case, error)| {
            self.culprit = self.case_origins[case as usize].or(self.culprit);
            error
        })?;
        if !self.nodes.is_satisfiable(root) {
            self.culprit = self.terms.origin_of(self.deepest_empty(root));
            return Err(CompileError::new(
                ErrorKind::Unsatisfiable,
                "no value satisfies the schema",
            ));
        }
        let is_all_writable = self.settings.writable.strings.is_none();
        self.nodes.any = self.node_ids.get(&Lit::TRUE).copied().filter(|_| is_all_writable);
        Ok(root)
    }

    /// Follows required members that have no value, to the one that is empty for its own reasons.
    fn deepest_empty(&self, mut id: NodeId) -> Lit {
        let mut seen = FxHashSet::default();
        loop {
            let lit = self.node_terms[id as usize];
            let Some(Solved::Done { cases, .. }) = self.solved.get(&(lit, Types::OBJECT)) else {
                return lit;
            };
            let mut members = cases
                .iter()
                .flat_map(|&case| &self.nodes.object(case).members)
                .filter(|member| member.is_required);
            let has_origin =
                |node: NodeId| self.terms.origin_of(self.node_terms[node as usize]).is_some();
            match members
                .find(|member| !self.nodes.is_satisfiable(member.node) && has_origin(member.node))
            {
                Some(member) if seen.insert(member.node) => id = member.node,
                _ => return lit,
            }
        }
    }

    /// The node of a term. It is filled in only if the root leads to it.
    pub fn node(&mut self, lit: Lit) -> NodeId {
        let lit = self.terms.resolve(lit);
        *self.node_ids.entry(lit).or_insert_with(|| {
            self.node_terms.push(lit);
            self.nodes.nodes.push(Node::default());
            self.node_terms.len() as NodeId - 1
        })
    }

    fn fill(&mut self, id: NodeId) -> Result<(), CompileError> {
        let lit = self.node_terms[id as usize];
        let (mut node, mut literals) = (Node::default(), Types::NONE);
        for kind in self.terms.types(lit).each() {
            if kind == Types::STRING {
                let cases = self.cases(lit, kind)?;
                node.cases.extend(self.merge_texts(&cases)?);
            } else if !kind.meets(Types::LITERALS) {
                node.cases.extend_from_slice(&self.cases(lit, kind)?);
            } else if self.terms.verdict(lit, kind) == Some(true)
                || !self.cases(lit, kind)?.is_empty()
            {
                literals = literals | kind;
            }
        }
        node.cases.extend((literals != Types::NONE).then(|| self.literal_case(literals)));
        self.nodes.nodes[id as usize] = node;
        Ok(())
    }

    pub fn literal_case(&mut self, literals: Types) -> CaseId {
        let case = self.literal_cases[literals.0 as usize]
            .unwrap_or_else(|| self.add_case(scalars::literals(literals)));
        *self.literal_cases[literals.0 as usize].insert(case)
    }

    pub fn add_case(&mut self, case: Case) -> CaseId {
        self.nodes.cases.push(case);
        self.case_origins.push(self.culprit);
        self.nodes.cases.len() as CaseId - 1
    }

    /// The cases of `lit` of one type.
    pub fn cases(&mut self, lit: Lit, kind: Types) -> Result<Rc<[CaseId]>, CompileError> {
        let lit = self.terms.resolve(lit);
        let lit = if self.terms.types(!lit).meets(kind) { lit } else { Lit::TRUE };
        if let Some(Solved::Done { cases, is_narrowed }) = self.solved.get(&(lit, kind)) {
            self.narrowings += u32::from(*is_narrowed);
            return Ok(cases.clone());
        }
        self.solved.insert((lit, kind), Solved::Open);
        let (narrowings, was_at_root) = (self.narrowings, self.is_at_root);
        let was_shallow = std::mem::take(&mut self.is_shallow);
        self.is_at_root = lit == self.root;
        self.depth += 1;
        let cases = match kind {
            Types::OBJECT => self.expand::<ObjectDraft>(lit, kind),
            Types::ARRAY => self.expand::<ArrayDraft>(lit, kind),
            _ => self.expand::<ScalarDraft>(lit, kind),
        };
        self.depth -= 1;
        (self.is_at_root, self.is_shallow) = (was_at_root, was_shallow);
        let cases: Rc<[CaseId]> = cases?.into();
        self.solved.insert(
            (lit, kind),
            Solved::Done { cases: cases.clone(), is_narrowed: self.narrowings != narrowings },
        );
        Ok(cases)
    }

    pub fn can_descend(&self) -> bool {
        self.depth < MAX_DEPTH
    }

    pub fn note_culprit(&mut self, lit: Lit) {
        self.culprit = self.terms.origin_of(lit).or(self.culprit);
    }

    pub fn check_count(&self, cases: usize) -> Result<(), CompileError> {
        let limit = self.fuel.limits.alternatives;
        if cases > limit.saturating_add(self.widest_choice) {
            return Err(CompileError::limit(
                "one value has too many alternatives",
                "alternatives",
                limit,
            ));
        }
        Ok(())
    }

    /// Whether `scalar` certainly satisfies `lit`, as far as `lit` is enforced.
    pub fn holds(&mut self, lit: Lit, scalar: Scalar<'_>) -> bool {
        let mut check = Check::new(&self.terms, self.fuel, scalar, true);
        let holds = check.holds(lit);
        self.narrowings += u32::from(check.is_unsure);
        holds
    }

    /// Whether no value satisfies both. It may miss that, but a yes is certain.
    pub fn are_disjoint(&mut self, a: Lit, b: Lit) -> bool {
        let (a, b) = (self.terms.resolve(a), self.terms.resolve(b));
        let types = self.terms.types(a) & self.terms.types(b);
        if !self.fuel.charge(1) {
            return false;
        }
        if types == Types::NONE || a == !b {
            return true;
        }
        if a == b || a == Lit::TRUE || b == Lit::TRUE {
            return false;
        }
        for (list, other) in [(a, b), (b, a)] {
            if let Term::Values(values) = self.terms.term(list)
                && !list.is_negated()
                && self
                    .terms
                    .values(other)
                    .is_none_or(|other| values.strings.len() <= other.strings.len())
            {
                let mut scalars = values.scalars(types);
                return scalars
                    .all(|scalar| Check::new(&self.terms, self.fuel, scalar, false).holds(!other));
            }
        }
        if self.is_shallow || !self.can_descend() {
            self.skipped_probes += 1;
            return false;
        }
        let both = self.terms.and(a, b);
        types.each().all(|kind| self.is_certainly_empty(both, kind))
    }

    fn is_certainly_empty(&mut self, lit: Lit, kind: Types) -> bool {
        if matches!(self.solved.get(&(lit, kind)), Some(Solved::Open)) {
            return false;
        }
        // A fault here matters only if the root leads to it, and is met again then.
        let (narrowings, culprit) = (self.narrowings, self.culprit);
        let is_empty = self.cases(lit, kind).is_ok_and(|cases| cases.is_empty())
            && self.narrowings == narrowings;
        self.narrowings = narrowings;
        if self.fuel.charge(0) {
            self.culprit = culprit;
        }
        is_empty
    }
}

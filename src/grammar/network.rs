//! Lays rules out as a graph of states in which an edge calls a terminal or another rule.

use rustc_hash::FxHashMap;

use super::Host;
use super::lift::{self, Lifter};
use super::rules::{Automaton, Expr, ExprId, Rules};
use super::simplify::{nullable, simplify};
use super::tokens::TokenRanges;
use super::words::{Word, Words};
use crate::automaton::dfa::Dfa;
use crate::automaton::language::Language;
use crate::automaton::text::UNBOUNDED;
use crate::error::{CompileError, ErrorKind};
use crate::limits::Fuel;

pub(super) type StateId = u32;
pub(super) type RuleId = u32;
pub(super) type TerminalId = u32;

pub(super) const START: StateId = 0;
const ACCEPT: StateId = 1;

/// What a call matches is never empty: a fork goes round a callee that could be.
#[derive(Clone, Copy)]
pub(super) enum Callee {
    Rule(RuleId),
    Terminal(TerminalId),
}

pub(super) enum State {
    Call {
        callee: Callee,
        next: StateId,
    },
    /// Calls from `min` to `max` times. The parser keeps the count.
    Count {
        callee: Callee,
        min: u32,
        max: u32,
        next: StateId,
    },
    Fork(Box<[StateId]>),
    Return(RuleId),
    Accept,
}

pub(super) enum Terminal {
    Text(Language),
    Words(Words),
    Tokens(TokenRanges),
    Machine(u32),
}

pub(super) struct Network {
    pub states: Vec<State>,
    /// Where each rule starts, and its one `Return`.
    pub rules: Vec<(StateId, StateId)>,
    pub terminals: Vec<Terminal>,
}

impl Network {
    pub fn new(
        rules: &Rules,
        root: ExprId,
        host: &dyn Host,
        fuel: &mut Fuel,
    ) -> Result<Self, CompileError> {
        let (rules, root) = simplify(rules, root, fuel)?;
        if root == ExprId::NOTHING {
            let error = CompileError::new(ErrorKind::Unsatisfiable, "no text matches");
            return Err(
                error.with_remedy("look for an empty class or list, or a rule that never ends")
            );
        }
        let mut uses = vec![0u8; rules.exprs().len()];
        for part in rules.exprs().iter().flat_map(Expr::parts) {
            uses[part.index()] = uses[part.index()].saturating_add(1);
        }
        let states = vec![State::Accept, State::Accept];
        let mut layout = Layout {
            network: Self { states, rules: Vec::new(), terminals: Vec::new() },
            nullable: nullable(&rules),
            lifter: Lifter::new(host, fuel),
            terminals: FxHashMap::default(),
            rule_ids: FxHashMap::default(),
            pending: vec![Task { id: root, at: START, next: ACCEPT, is_body: false }],
            rules,
            uses,
            host,
            fuel,
        };
        while let Some(task) = layout.pending.pop() {
            layout.network.states[task.at as usize] = layout.lay_out(task)?;
        }
        Ok(layout.network)
    }

    pub fn memory_bytes(&self) -> usize {
        let terminals = self.terminals.iter().map(|terminal| match terminal {
            Terminal::Text(language) => language.dfa.memory_bytes(),
            Terminal::Words(words) => words.memory_bytes(),
            Terminal::Tokens(set) => set.memory_bytes(),
            Terminal::Machine(_) => 0,
        });
        let forks = self.states.iter().map(|state| match state {
            State::Fork(targets) => size_of_val(&**targets),
            _ => 0,
        });
        size_of_val(&*self.states)
            + size_of_val(&*self.rules)
            + size_of_val(&*self.terminals)
            + terminals.chain(forks).sum::<usize>()
    }
}

/// The state `at` is to match `id` and go on to `next`.
#[derive(Clone, Copy)]
struct Task {
    id: ExprId,
    at: StateId,
    next: StateId,
    /// It is the body of the rule that was made for `id`, so it must not call that.
    is_body: bool,
}

struct Layout<'a> {
    network: Network,
    rules: Rules,
    /// These two cover the expressions that were there at the start. Later ones hold no rules.
    nullable: Vec<bool>,
    uses: Vec<u8>,
    lifter: Lifter<'a>,
    /// The terminal of each expression that was looked at, if it is one.
    terminals: FxHashMap<ExprId, Option<TerminalId>>,
    rule_ids: FxHashMap<ExprId, RuleId>,
    pending: Vec<Task>,
    host: &'a dyn Host,
    fuel: &'a mut Fuel,
}

impl Layout<'_> {
    fn lay_out(&mut self, Task { id, at, next, is_body }: Task) -> Result<State, CompileError> {
        self.fuel.spend(10)?;
        let is_shared =
            self.uses.get(id.index()).is_some_and(|&uses| uses > 1) && id != ExprId::EMPTY;
        let is_rule = is_shared || matches!(self.rules[id], Expr::Rule(_));
        if self.terminal(id)?.is_some() || is_rule && !is_body {
            let call = State::Call { callee: self.callee(id)?, next };
            return Ok(if self.is_nullable(id) {
                State::Fork([self.add(call), next].into())
            } else {
                call
            });
        }
        Ok(match self.rules[id].clone() {
            Expr::Sequence(parts) => {
                let parts = self.join_tied(&parts)?;
                let Some((&first, rest)) = parts.split_first() else {
                    return Ok(State::Fork([next].into()));
                };
                let next = rest.iter().rfold(next, |next, &part| self.later(part, next));
                self.pending.push(Task { id: first, at, next, is_body: false });
                State::Accept
            }
            Expr::Repeat { body, min: 0, max: 1 } => {
                State::Fork([self.later(body, next), next].into())
            }
            Expr::Repeat { body, min: 0, max: UNBOUNDED } => {
                State::Fork([self.later(body, at), next].into())
            }
            Expr::Repeat { body, min: 1, max: UNBOUNDED } => {
                let again = self.add(State::Fork([at, next].into()));
                State::Fork([self.later(body, again)].into())
            }
            Expr::Repeat { body, min, max } => {
                if let Some(blocks) = lift::in_blocks(&mut self.rules, body, min, max) {
                    return Ok(State::Fork([self.later(blocks, next)].into()));
                }
                let min = if self.is_nullable(body) { 0 } else { min };
                State::Count { callee: self.callee(body)?, min, max, next }
            }
            other => {
                let options = self.join_words(other.parts())?;
                State::Fork(options.into_iter().map(|option| self.later(option, next)).collect())
            }
        })
    }

    fn add(&mut self, state: State) -> StateId {
        self.network.states.push(state);
        self.network.states.len() as StateId - 1
    }

    /// A state that will match `id` and go on to `next`.
    fn later(&mut self, id: ExprId, next: StateId) -> StateId {
        let at = self.add(State::Accept);
        self.pending.push(Task { id, at, next, is_body: false });
        at
    }

    fn is_nullable(&self, id: ExprId) -> bool {
        self.nullable.get(id.index()).copied().unwrap_or(self.rules.shape(id).nullable)
    }

    fn callee(&mut self, id: ExprId) -> Result<Callee, CompileError> {
        if let Some(terminal) = self.terminal(id)? {
            return Ok(Callee::Terminal(terminal));
        }
        let fresh = self.network.rules.len() as RuleId;
        let rule = *self.rule_ids.entry(id).or_insert(fresh);
        if rule == fresh {
            let (at, next) = (self.add(State::Accept), self.add(State::Return(rule)));
            self.network.rules.push((at, next));
            self.pending.push(Task { id, at, next, is_body: true });
        }
        Ok(Callee::Rule(rule))
    }

    fn terminal(&mut self, id: ExprId) -> Result<Option<TerminalId>, CompileError> {
        if let Some(&known) = self.terminals.get(&id) {
            return Ok(known);
        }
        let terminal = match &self.rules[id] {
            Expr::Automaton(Automaton(language)) => Some(Terminal::Text(language.clone())),
            Expr::Tokens(set) => Some(Terminal::Tokens(set.clone())),
            &Expr::Machine(index) => Some(Terminal::Machine(index)),
            Expr::Choice(options) => self.words(options),
            Expr::Sequence(_) | Expr::Rule(_) => None,
            _ => match self.words(&[id]) {
                None => self.lifter.single(&mut self.rules, id, self.fuel)?.map(Terminal::Text),
                words => words,
            },
        };
        if let Some(Terminal::Words(words)) = &terminal {
            self.fuel.spend(words.memory_bytes() / 4)?;
        }
        let known = terminal.is_some().then_some(self.network.terminals.len() as TerminalId);
        self.network.terminals.extend(terminal);
        self.terminals.insert(id, known);
        Ok(known)
    }

    /// How many words `id` is a choice of, if it is a literal or a narrow class.
    fn word_count(&self, id: ExprId) -> Option<usize> {
        match &self.rules[id] {
            Expr::Literal { .. } => Some(1),
            Expr::Class(ranges) if !self.rules.shape(id).has_wide => {
                Some(ranges.iter().map(|&(low, high)| (low..=high).count()).sum())
            }
            _ => None,
        }
    }

    fn words(&self, options: &[ExprId]) -> Option<Terminal> {
        let count = options.iter().map(|&option| self.word_count(option)).sum::<Option<usize>>()?;
        let mut words = Vec::with_capacity(Some(count).filter(|&count| count <= Words::MOST)?);
        for &option in options {
            let mut add =
                |text: &str, caseless| words.push(Word { bytes: text.as_bytes().into(), caseless });
            match &self.rules[option] {
                Expr::Literal { text, caseless } => add(text, *caseless),
                Expr::Class(ranges) => {
                    let chars = ranges.iter().flat_map(|&(low, high)| low..=high);
                    chars.for_each(|c| add(c.encode_utf8(&mut [0; 4]), false));
                }
                _ => return None,
            }
        }
        Some(Terminal::Words(Words::new(words.into())))
    }

    /// The same options, with the words among them gathered into as few terminals as may be.
    fn join_words(&mut self, options: &[ExprId]) -> Result<Vec<ExprId>, CompileError> {
        let exact = |&id: &ExprId| match &self.rules[id] {
            Expr::Literal { text, caseless: false } => Some(&**text),
            _ => None,
        };
        let mut options = options.to_vec();
        if options.iter().filter_map(exact).count() > Words::MOST {
            let dfa = Dfa::from_words(options.iter().filter_map(exact), self.fuel)?;
            options.retain(|option| exact(option).is_none());
            options.push(self.rules.automaton(self.host.language(dfa)));
        }
        let (mut joined, mut words, mut count) = (Vec::new(), Vec::new(), 0);
        for option in options {
            let Some(more) = self.word_count(option) else {
                joined.push(option);
                continue;
            };
            if count + more > Words::MOST {
                joined.push(self.rules.choice(words.drain(..)));
                count = 0;
            }
            words.push(option);
            count += more;
        }
        joined.extend((count > 0).then(|| self.rules.choice(words)));
        Ok(joined)
    }

    /// The same sequence, with an automaton for each run of parts that are [tied](lift::tied).
    fn join_tied(&mut self, mut parts: &[ExprId]) -> Result<Vec<ExprId>, CompileError> {
        let mut joined = Vec::with_capacity(parts.len());
        while !parts.is_empty() {
            let (run, rest) = parts.split_at(lift::tied(&self.rules, parts));
            let language = match run {
                [_] => None,
                _ => self.lifter.run(&mut self.rules, run, self.fuel)?,
            };
            match language {
                Some(language) => joined.push(self.rules.automaton(language)),
                None => joined.extend_from_slice(run),
            }
            parts = rest;
        }
        Ok(joined)
    }
}

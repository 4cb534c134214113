//! The machine that runs any context-free grammar.
//!
//! A cursor is the set of terminals that are being read, each a *thread* with the frame that it
//! returns to, and the frame of those that have just ended. A terminal ends wherever it can, so no
//! reading is lost to greedy lexing.

mod completion;
mod cursor;
mod parts;
mod threads;

use std::sync::Arc;

use smallvec::SmallVec;

use self::cursor::{Cursor, Mark, Place, Store, Thread, Threads};
use self::parts::{Border, MOST_WAYS};
use self::threads::{text, text_start};
use super::Host;
use super::analysis::{Groups, follow_sets};
use super::chart::{Chart, Tables};
use super::network::{Network, Terminal};
use super::rules::{ExprId, Rules};

use crate::automaton::scanner::Scanner;
use crate::byte_set::ByteSet;
use crate::error::{CompileError, MatchError};
use crate::limits::Fuel;
use crate::mask::budget::BudgetCache;
use crate::mask::completion::{Bound, Completion};
use crate::mask::machine::{Lexeme, Machine, Parts, Shortcut};
use crate::mask::prepare::Rehearsal;
use crate::mask::words::WordChoice;

/// A step with more threads than this counts them as work. A mask takes many steps with few.
const FREE_THREADS: usize = 16;

/// A grammar whose terminals may be machines of the type `M`. They all share one store.
pub(crate) struct Parser<M> {
    tables: Tables,
    opening: Chart,
    borders: Vec<Border>,
    machines: Vec<Arc<M>>,
    has_tokens: bool,
    completions: completion::Tables,
}

impl<M: Machine> Parser<M> {
    /// `machines` are those that [`Rules::machine`] refers to.
    pub fn new(
        rules: &Rules,
        root: ExprId,
        machines: Vec<Arc<M>>,
        host: &dyn Host,
        fuel: &mut Fuel,
    ) -> Result<Self, CompileError> {
        let network = Network::new(rules, root, host, fuel)?;
        let mut store = M::Store::default();
        let firsts = network.terminals.iter().map(|terminal| match terminal {
            Terminal::Text(language) => language.dfa.live_bytes(language.dfa.start()),
            Terminal::Words(words) => words.next_bytes(words.start()),
            Terminal::Tokens(_) => ByteSet::EMPTY,
            &Terminal::Machine(index) => {
                let start = machines[index as usize].start(&mut store);
                machines[index as usize].next_bytes(&mut store, start)
            }
        });
        let firsts: Vec<_> = firsts.collect();
        let follows = network.terminals.iter().zip(follow_sets(&network, &firsts));
        let borders = follows.map(|(terminal, follow)| Border::new(terminal, follow)).collect();
        let has_tokens = network.terminals.iter().any(|it| matches!(it, Terminal::Tokens(_)));
        let (groups, step_work) = (Groups::new(&network), fuel.limits.step_work);
        let tables = Tables { groups, network, firsts, step_work };
        let (opening, completions) = (Chart::opening(&tables), completion::Tables::default());
        Ok(Self { tables, opening, borders, machines, has_tokens, completions })
    }
}

impl<M: Machine> Machine for Parser<M> {
    type Store = Store<M>;
    type Cursor = Cursor<M::Cursor>;
    type Mark = Mark<M::Mark>;

    fn start(&self, store: &mut Self::Store) -> Self::Cursor {
        if store.chart.is_empty() {
            store.chart = self.opening.clone();
        }
        Cursor::after(store.chart.first_frame(&self.tables))
    }

    #[inline]
    fn mark(store: &Self::Store) -> Self::Mark {
        Mark {
            chart: store.chart.mark(),
            threads: store.threads.len() as u32,
            machines: M::mark(&store.machines),
        }
    }

    #[inline]
    fn release(store: &mut Self::Store, mark: Self::Mark) {
        store.chart.release(mark.chart);
        store.threads.truncate(mark.threads as usize);
        M::release(&mut store.machines, mark.machines);
    }

    #[inline]
    fn step(&self, store: &mut Self::Store, at: Self::Cursor, byte: u8) -> Option<Self::Cursor> {
        let Some((machine, inner, thread)) = self.only_machine(at) else {
            return self.step_all(store, at, byte);
        };
        let inner = machine.step(&mut store.machines, inner, byte)?;
        Some(Self::moved(machine, store, at, thread, inner))
    }

    #[inline]
    fn step_run<'b>(
        &self,
        store: &mut Self::Store,
        at: Self::Cursor,
        bytes: &'b [u8],
    ) -> Option<(Self::Cursor, &'b [u8])> {
        let Some((machine, inner, thread)) = self.only_machine(at) else {
            let (at, bytes) = self.skim_text(store, at, bytes)?;
            return Some((self.step_all(store, at, bytes[0])?, &bytes[1..]));
        };
        let (inner, rest) = machine.step_run(&mut store.machines, inner, bytes)?;
        Some((Self::moved(machine, store, at, thread, inner), rest))
    }

    fn step_token(
        &self,
        store: &mut Self::Store,
        at: Self::Cursor,
        token: u32,
        text: Option<&[u8]>,
    ) -> Option<Self::Cursor> {
        let mut next = text.and_then(|text| self.step_text(store, at, text));
        self.named(store, at, |store, set, then| {
            if set.contains(token) {
                self.add_ended(store, next.get_or_insert(Cursor::NOWHERE), then);
            }
        });
        if text.is_none() {
            let mut stepped = SmallVec::<[_; 2]>::new();
            self.each_machine(store, at, |store, machine, at, thread| {
                stepped.extend(machine.step_token(store, at, token, None).map(|at| {
                    (Thread { place: Place::Machine(at), ..thread }, machine.can_end(store, at))
                }));
            });
            for (thread, ends) in stepped {
                let next = next.get_or_insert(Cursor::NOWHERE);
                next.push(&mut store.threads, thread);
                if ends {
                    self.add_ended(store, next, thread.then);
                }
            }
        }
        next
    }

    fn named_tokens(&self, store: &mut Self::Store, at: Self::Cursor, row: &mut [u32]) {
        self.named(store, at, |_, set, _| set.add_to(row));
        self.each_machine(store, at, |store, machine, at, _| machine.named_tokens(store, at, row));
    }

    fn named_sets(&self, store: &mut Self::Store, at: Self::Cursor) -> Vec<Vec<u32>> {
        let mut sets = Vec::new();
        self.named(store, at, |_, set, _| sets.push(set.iter().collect()));
        sets
    }

    fn names_tokens(&self, store: &mut Self::Store, at: Self::Cursor) -> bool {
        let mut found = false;
        self.named(store, at, |_, _, _| found = true);
        self.each_machine(store, at, |store, machine, at, _| {
            found |= machine.names_tokens(store, at)
        });
        found
    }

    #[inline]
    fn can_end(&self, store: &mut Self::Store, at: Self::Cursor) -> bool {
        let expansion = at.ended.and_then(|frame| store.chart.expansion(&self.tables, frame));
        expansion.is_some_and(|expansion| expansion.can_end)
    }

    fn next_bytes(&self, store: &mut Self::Store, at: Self::Cursor) -> ByteSet {
        let expansion = at.ended.and_then(|frame| store.chart.expansion(&self.tables, frame));
        let mut bytes = expansion.map_or(ByteSet::EMPTY, |expansion| expansion.bytes);
        for index in 0..at.thread_count() {
            let thread = at.thread(&store.threads, index);
            bytes |= match (self.terminal(thread.terminal), thread.place) {
                (Terminal::Words(words), Place::Words(at)) => words.next_bytes(at),
                (Terminal::Text(language), Place::Text(at)) => text(language).next_bytes(at),
                _ => self.machine(thread).map_or(ByteSet::EMPTY, |(machine, at)| {
                    machine.next_bytes(&mut store.machines, at)
                }),
            };
        }
        bytes
    }

    fn parts<'a>(
        &'a self,
        store: &mut Self::Store,
        at: Self::Cursor,
        out: &mut Parts<'a, Self::Cursor>,
    ) {
        self.push_parts(store, at, out);
    }

    #[inline]
    fn word_choices(
        &self,
        store: &Self::Store,
        from: Self::Cursor,
        visit: impl FnMut(WordChoice<'_>),
    ) -> bool {
        self.only_machine(from)
            .is_some_and(|(machine, at, _)| machine.word_choices(&store.machines, at, visit))
    }

    #[inline]
    fn shortcut(
        &self,
        store: &Self::Store,
        at: Self::Cursor,
    ) -> Option<Shortcut<'_, Self::Cursor>> {
        let (machine, inner, thread) = self.only_machine(at)?;
        let Shortcut { nested, after, follow } = machine.shortcut(&store.machines, inner)?;
        let threads = Threads::One(Thread { place: Place::Machine(after), ..thread });
        Some(Shortcut { nested, after: Cursor { threads, ..at }, follow })
    }

    #[inline]
    fn leave(&self, store: &mut Self::Store, exit: Self::Cursor) -> Option<Self::Cursor> {
        let Threads::One(thread) = exit.threads else { return Some(exit) };
        let (machine, at) = self.machine(thread)?;
        let at = machine.leave(&mut store.machines, at)?;
        Some(Self::moved(machine, store, exit, thread, at))
    }

    #[inline]
    fn exit_name(&self, store: &Self::Store, exit: Self::Cursor) -> Option<u128> {
        let (inner, frame) = match exit.threads {
            Threads::One(thread) => {
                let (machine, at) = self.machine(thread)?;
                (machine.exit_name(&store.machines, at)? << 1, thread.then)
            }
            _ => (exit.absorbed.map_or(0, |id| u128::from(id) + 1) << 1 | 1, exit.ended?),
        };
        Some(inner << 32 | u128::from(frame))
    }

    #[inline]
    fn is_unsure(&self, _: &Self::Store, at: Self::Cursor) -> bool {
        at.unsure
    }

    #[inline]
    fn is_ambiguous(&self, at: Self::Cursor) -> bool {
        at.ways > MOST_WAYS
    }

    fn exception_bytes(&self, store: &mut Self::Store, at: Self::Cursor) -> Option<ByteSet> {
        let each = (0..at.thread_count()).filter_map(|index| {
            let (machine, at) = self.machine(at.thread(&store.threads, index))?;
            machine.exception_bytes(&mut store.machines, at)
        });
        each.reduce(|a, b| a | b).filter(|_| !at.left_exceptions)
    }

    fn write_completion(
        &self,
        store: &mut Self::Store,
        at: Self::Cursor,
        out: &mut Completion,
    ) -> bool {
        self.complete(store, at, out)
    }

    fn completion_bound(
        &self,
        store: &mut Self::Store,
        at: Self::Cursor,
        cache: &BudgetCache,
    ) -> Bound {
        self.bound(store, at, cache)
    }

    fn take_error(&self, store: &mut Self::Store) -> Result<(), MatchError> {
        let limit = self.tables.step_work;
        let work = std::mem::take(&mut store.chart.work);
        // The store holds the error, so any one of the machines reports it.
        self.machines.first().map_or(Ok(()), |machine| machine.take_error(&mut store.machines))?;
        if work > limit { Err(MatchError::StepWork { limit }) } else { Ok(()) }
    }

    fn lexemes(&self) -> Vec<(Lexeme<'_>, ByteSet)> {
        let own = self.tables.network.terminals.iter().zip(&self.borders).filter_map(
            |(terminal, border)| {
                let Terminal::Text(language) = terminal else { return None };
                Some((Lexeme::Text(text(language), text_start(language)), border.follow))
            },
        );
        own.chain(self.machines.iter().flat_map(|machine| machine.lexemes())).collect()
    }

    fn rehearse(&self, rehearsal: &mut Rehearsal<'_>) {
        self.machines.iter().for_each(|machine| machine.rehearse(rehearsal));
    }

    fn memory_bytes(&self) -> usize {
        let machines: usize = self.machines.iter().map(|machine| machine.memory_bytes()).sum();
        let Tables { network, groups, .. } = &self.tables;
        let tables = network.memory_bytes() + groups.memory_bytes() + self.opening.memory_bytes();
        tables + 2 * size_of_val(&*self.borders) + machines
    }
}

mod cases;
mod decimal;
mod random;
mod reference;

use super::{Decimal, NumberRules, NumberState, Numbers};
use crate::automaton::scanner::Scanner;
use crate::limits::Fuel;

fn decimal(text: &str) -> Decimal {
    Decimal::parse(text).unwrap()
}

/// The operators and operands of rules written like `int >= 1 < 5 % 2 !% 3 != 4`.
fn clauses(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut words = text.split_whitespace();
    std::iter::from_fn(move || match words.next()? {
        "int" => Some(("int", "1")),
        operator => Some((operator, words.next().unwrap())),
    })
}

fn rules(text: &str) -> NumberRules {
    let mut rules = NumberRules::default();
    for (operator, operand) in clauses(text) {
        let value = decimal(operand);
        match operator {
            ">=" | ">" => rules.at_least(&value, operator == ">"),
            "<=" | "<" => rules.at_most(&value, operator == "<"),
            "%" => rules.multiple_of(&value),
            "!%" => rules.not_multiple_of(&value),
            "!=" => rules.except(&value),
            "int" => rules.integer(),
            _ => panic!("unknown operator {operator}"),
        }
    }
    rules
}

fn compile(text: &str) -> Option<Numbers> {
    Numbers::new(&rules(text), &mut Fuel::default()).unwrap()
}

fn read(numbers: &Numbers, text: &str) -> Option<NumberState> {
    text.bytes().try_fold(numbers.start(), |state, byte| numbers.step(state, byte))
}

fn accepts(numbers: &Numbers, text: &str) -> bool {
    read(numbers, text).is_some_and(|state| numbers.is_final(state))
}

fn finish(numbers: &Numbers, state: NumberState) -> String {
    let mut text = Vec::new();
    numbers.shortest_finish(state, &mut text);
    String::from_utf8(text).unwrap()
}

//! Random schemas, compared with an independent validator both ways.

use fastrand::Rng;
use maskwright::{Compiler, ErrorKind, JsonOptions, KeyOrder};

use crate::random::{awkward_compiler, document, root_schema, seeds};
use crate::support::*;

fn compare(compiler: &Compiler, seed: u64, checks_masks: bool) -> Option<(usize, usize)> {
    let random = &mut Rng::with_seed(seed);
    let root = root_schema(random, seed);
    let (text, name) = (root.to_string(), format!("seed {seed}: {root}"));
    let validator = validator(&text).unwrap();
    let mut documents = (0..if checks_masks { 0 } else { 300 }).map(|_| document(random, 2));
    let grammar = match compiler.json_schema(&text, &any_order()) {
        Ok(grammar) => grammar,
        Err(error) if error.kind() == ErrorKind::Unsatisfiable => {
            assert_eq!(documents.find(|document| validator.is_valid(document)), None, "{name}");
            return Some((0, 0));
        }
        Err(error) => {
            assert!(
                matches!(error.kind(), ErrorKind::Unsupported | ErrorKind::Limit),
                "{name}: {error}"
            );
            return None;
        }
    };
    for document in documents {
        assert_eq!(
            accepts(&grammar, &document.to_string()),
            validator.is_valid(&document),
            "{name}\n{document}"
        );
    }
    let narrow = JsonOptions {
        key_order: KeyOrder::Ordered,
        extra_keys: random.bool(),
        max_whitespace: random.u32(..3),
        ..any_order()
    };
    let mut finished = 0;
    let grammars = [Some(grammar), compiler.json_schema(&text, &narrow).ok()];
    grammars.iter().flatten().filter(|_| seed.is_multiple_of(3)).for_each(|it| it.prepare());
    let walks = grammars.iter().flatten().cycle().take(if checks_masks { 2 } else { 6 });
    for grammar in walks.clone() {
        if let Some(output) =
            walk(grammar, random, if checks_masks { 40 } else { 300 }, checks_masks, &name)
        {
            assert_eq!(fault(&validator, &text, &output), None, "{name}\n{output}");
            finished += 1;
        }
    }
    Some((finished, walks.count()))
}

#[test]
fn agrees_with_a_validator_both_ways() {
    let outcomes: Vec<_> = seeds(1000).map(|seed| compare(&BYTES, seed, false)).collect();
    let refused = outcomes.iter().filter(|outcome| outcome.is_none()).count();
    let (finished, walks) =
        outcomes.iter().flatten().fold((0, 0), |sum, one| (sum.0 + one.0, sum.1 + one.1));
    println!("{refused} of {} refused; {finished} of {walks} walks finished", outcomes.len());
    assert!(refused * 50 < outcomes.len());
    assert!(finished * 100 > walks * 75);
}

#[test]
fn masks_equal_the_reference_on_awkward_tokens() {
    let compiler = awkward_compiler();
    let outcomes = seeds(300).filter_map(|seed| compare(&compiler, seed, true));
    assert!(outcomes.map(|(finished, _)| finished).sum::<usize>() > 100);
}

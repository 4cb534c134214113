//! Regexes, grammars and tool calls beside llguidance.

use crate::cases::{self, Case};
use crate::corpus::list_failures;
use crate::engines::{Llguidance, Maskwright};
use crate::replay::{Replay, least_of, runner, take_turns};
use crate::report::{self, Samples, count, figure, header, row};
use crate::tokenizer::Llama3;
use crate::{Options, Result};

pub fn run(options: &Options) -> Result<()> {
    let llama3 = Llama3::load(&options.vocabularies)?;
    let cases = cases::read(&options.workloads, options, |text| llama3.split(text))?;
    let peer = Llguidance::new(&llama3.for_llguidance())?;
    let runs = least_of(options.rounds, || {
        let ours = Maskwright::cold(&llama3.vocabulary);
        take_turns(&[runner(&ours), runner(&peer)], &cases, llama3.vocabulary.mask_words())
    });

    header(
        "Work | Both right | Masks | Mask mean | llguidance | p99 | llguidance | First mask | llguidance",
    );
    let compare = |name: &str, is_chosen: &dyn Fn(&Case) -> bool| {
        let chosen: Vec<_> = (0..cases.len()).filter(|&at| is_chosen(&cases[at])).collect();
        let shared = chosen.iter().filter(|&&at| runs.iter().all(|run| run[at].passes()));
        let [ours, peer] =
            [0, 1].map(|engine| Vec::from_iter(shared.clone().map(|&at| &runs[engine][at])));
        let sizes = [
            format!("{} of {}", ours.len(), chosen.len()),
            count(Samples::steps(ours.iter().copied()).count()),
        ];
        let pairs = Vec::from_iter(figures(&ours).into_iter().zip(figures(&peer)));
        row(name, sizes.into_iter().chain(pairs.iter().flat_map(|&(a, b)| [figure(a), figure(b)])));
        pairs
    };
    let mut groups: Vec<_> = cases.iter().map(Case::group).collect();
    groups.dedup();
    let compared = groups.iter().map(|&name| (name, compare(name, &|case| case.group() == name)));
    let compared = Vec::from_iter(compared);
    if options.slowest > 0 {
        cases.iter().for_each(|case| drop(compare(&case.name, &|it| it.name == case.name)));
        runs.iter().for_each(|run| list_failures(&cases, run, options.slowest));
    }

    header(report::TARGET_COLUMNS);
    for (name, pairs) in compared {
        let ratios = Vec::from_iter(pairs.iter().map(|(ours, peer)| peer / ours));
        report::target(
            &format!("{name}, against llguidance: mask mean, p99, first mask"),
            "≥ 2×".to_owned(),
            Vec::from_iter(ratios.iter().map(|&ratio| figure(ratio) + "×")).join(", "),
            ratios.iter().all(|&ratio| ratio >= 2.0),
        );
    }
    Ok(())
}

fn figures(replays: &[&Replay]) -> [f64; 3] {
    let steps = Samples::steps(replays.iter().copied());
    [steps.mean(), steps.quantile(0.99), Samples::first_masks(replays.iter().copied()).mean()]
}

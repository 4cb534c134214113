//! Checks that a step's time grows neither with the output nor with a bound, and that compile time
//! is linear.

use crate::Result;
use crate::cases::{Case, Kind};
use crate::engines::Maskwright;
use crate::operations::{Findings, median_micros};
use crate::replay::replay;
use crate::report::Samples;
use crate::tokenizer::Llama3;

/// Two times of about a microsecond count as the same up to this ratio.
pub const NOISE: f64 = 1.25;

pub const SENTENCE: &str = "The harbour opens at dawn, and 12 boats leave before the tide turns. ";

pub fn measure(llama3: &Llama3, findings: &mut Findings) -> Result<()> {
    let item = r#"{"id": 4711, "note": "left at the door"}"#;
    let items = |count| format!("[{}]", vec![item; count].join(", "));
    let string = |count| format!(r#""{}""#, SENTENCE.repeat(count));
    let words = vec!["alpha"; 52_000].join(", ");
    for (name, kind, source, text) in [
        ("a string", Kind::JsonSchema, r#"{"type":"string"}"#, string(6_500)),
        ("an array", Kind::JsonSchema, r#"{"items":{"type":"object"}}"#, items(6_500)),
        ("right recursion", Kind::Gbnf, RIGHT_RECURSION, words),
    ] {
        let case = Case { kind, ..Case::schema(source, vec![llama3.split(&text)]) };
        let ratio = ratio_of(|| {
            let steps = steps(llama3, &case)?;
            Ok([100, 100_000].map(|from| typical(&steps[from..from + 500])))
        })?;
        findings.under(
            &format!("Step after 100,000 tokens over 100, in {name}"),
            NOISE,
            ratio,
            "×",
        );
    }

    for (keyword, text) in [("maxLength", string(10)), ("maxItems", items(20))] {
        let [small, large] = [1_000, 1_000_000_000].map(|bound| {
            Case::schema(&format!(r#"{{"{keyword}":{bound}}}"#), vec![llama3.split(&text); 4])
        });
        let ratio = ratio_of(|| {
            Ok([steps(llama3, &small)?, steps(llama3, &large)?].map(|it| typical(&it)))
        })?;
        findings.under(&format!("Step under `{keyword}` of 10⁹ over 10³"), NOISE, ratio, "×");
    }

    let [small, large] = [1_000, 10_000].map(|count| Case::schema(&wide_schema(count), Vec::new()));
    let engine = || Maskwright::cold(&llama3.vocabulary);
    engine().compile(&large)?;
    let compile = |case| {
        let engine = engine();
        median_micros(1, || engine.compile(case))
    };
    let ratio = ratio_of(|| Ok([compile(&small) * 10.0, compile(&large)]))?;
    findings.under("Compile time per property, 10,000 over 1,000", NOISE, ratio, "×");
    Ok(())
}

const RIGHT_RECURSION: &str =
    "root ::= item | item \", \" root\nitem ::= [a-z]+ | \"(\" root \")\"";

/// An object of `count` different properties, about 100 bytes each.
pub fn wide_schema(count: usize) -> String {
    let property = |index| {
        let rule = match index % 2 {
            0 => format!(r#""type":"string","maxLength":{}"#, index + 50),
            _ => format!(r#""type":"integer","maximum":{}"#, index + 50),
        };
        format!(
            r#""field_{index}":{{{rule},"description":"What the record says in column {index}."}}"#
        )
    };
    let properties = Vec::from_iter((0..count).map(property)).join(",");
    format!(r#"{{"type":"object","properties":{{{properties}}},"additionalProperties":false}}"#)
}

/// The median, over some rounds, of the second time over the first.
fn ratio_of(times: impl Fn() -> Result<[f64; 2]>) -> Result<f64> {
    let ratios = (0..7).map(|_| times().map(|[first, second]| second / first));
    Ok(ratios.collect::<Result<Samples>>()?.quantile(0.5))
}

fn steps(llama3: &Llama3, case: &Case) -> Result<Vec<f64>> {
    let mut row = vec![0; llama3.vocabulary.mask_words()];
    let replay = replay(&Maskwright::cold(&llama3.vocabulary), case, &mut row);
    if replay.passes() {
        Ok(replay.steps.concat())
    } else {
        Err(format!("{:?}", replay.outcome).into())
    }
}

/// The mean without the slowest twentieth, where first visits and interrupts fall.
fn typical(steps: &[f64]) -> f64 {
    let bound = Samples::from_iter(steps.iter().copied()).quantile(0.95);
    steps.iter().copied().filter(|&time| time <= bound).collect::<Samples>().mean()
}

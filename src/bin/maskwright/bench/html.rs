//! The report as one page, with no script and nothing to fetch.

use super::plot;
use super::report::Report;
use crate::terminal::{Table, counted, printable};

const FAILURES: usize = 200;

pub fn page(report: &Report) -> String {
    let title = escape(&format!("{}: {}", report.input, counted(report.cases, "case")));
    let fact =
        |(name, fact): &(&str, String)| format!("<dt>{name}</dt><dd>{}</dd>\n", escape(fact));
    let facts: String = report.facts().iter().map(fact).collect();
    let mut plots = Vec::new();
    if !report.tokens.values().is_empty() {
        plots.push(("Time per token, by percentile", plot::percentiles(&report.tokens)));
        plots.push(("Share of tokens, by time", plot::histogram(&report.tokens)));
        plots.push(("Share of time, by kind of position", plot::shares(&report.positions)));
    }
    if !report.first_masks.values().is_empty() {
        plots.push(("Time to first mask, by percentile", plot::percentiles(&report.first_masks)));
    }
    let figure = |(name, svg): &(&str, String)| {
        format!("<figure><figcaption>{name}</figcaption>{svg}</figure>\n")
    };
    let plots: String = plots.iter().map(figure).collect();
    let tables: Vec<String> = report.tables(FAILURES).iter().map(table).collect();
    // The outcomes and the latencies come before the plots; the lists of cases come after.
    let (totals, cases) = (tables[..2].concat(), tables[2..].concat());
    format!(
        include_str!("page.html"),
        style = include_str!("page.css"),
        title = title,
        facts = facts,
        totals = totals,
        plots = plots,
        cases = cases
    )
}

fn table(table: &Table) -> String {
    let cell = |tag: &str, column: usize, text: &str| {
        let class = if column < table.first_figure { "" } else { r#" class="figure""# };
        format!("<{tag}{class}>{}</{tag}>", escape(text))
    };
    let header: String =
        table.header.iter().enumerate().map(|(column, text)| cell("th", column, text)).collect();
    let row = |row: &Vec<String>| {
        let cells: String =
            row.iter().enumerate().map(|(column, text)| cell("td", column, text)).collect();
        format!("<tr>{cells}</tr>\n")
    };
    let rows: String = table.rows.iter().map(row).collect();
    format!("<section><table>\n<tr>{header}</tr>\n{rows}</table></section>\n")
}

/// For the content of an element. No attribute holds text from the input.
fn escape(text: &str) -> String {
    printable(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

//! Finds stop tokens that a grammar needs in its middle. One ends the output, so the text before
//! it would be a dead end.

use super::rules::{Expr, ExprId, Rules};
use super::simplify::{can_match, nullable};

/// The stop tokens that the grammar names, if it needs one where the output cannot end.
pub(crate) fn misplaced(rules: &Rules, root: ExprId, stop_tokens: &[u32]) -> Option<Vec<u32>> {
    let is_stop = |expr: &Expr| matches!(expr, Expr::Tokens(set) if set.iter().all(|token| stop_tokens.contains(&token)));
    // Tool formats name a token only beside its spelling, and need no more than this look.
    let is_spelled = |expr: &Expr| {
        matches!(expr, Expr::Choice(options)
            if options.iter().any(|&option| matches!(rules[option], Expr::Literal { .. })))
    };
    let needs_stop =
        |expr: &Expr| expr.parts().iter().any(|&part| is_stop(&rules[part])) && !is_spelled(expr);
    if !rules.exprs().iter().any(is_stop) || !rules.exprs().iter().any(needs_stop) {
        return None;
    }

    let (matches, nullable) = (can_match(rules, |_| true), nullable(rules));
    let can_avoid_stop = can_match(rules, |expr| !is_stop(expr));
    // Each expression, and whether more text has to follow it.
    let (mut pending, mut seen) = (vec![(root, false)], vec![[false; 2]; matches.len()]);
    while let Some((id, mut is_followed)) = pending.pop() {
        if !matches[id.index()]
            || std::mem::replace(&mut seen[id.index()][usize::from(is_followed)], true)
        {
            continue;
        }
        let is_repeated =
            matches!(rules[id], Expr::Repeat { min: 2.., body, .. } if !nullable[body.index()]);
        // Any other part is an option that need not be taken, or stands for the whole.
        let is_in_a_row = is_repeated || matches!(rules[id], Expr::Sequence(_));
        is_followed |= is_repeated;
        for &part in rules[id].parts().iter().rev() {
            if is_in_a_row && is_followed && !can_avoid_stop[part.index()] {
                let named = |token: &u32| {
                    let holds =
                        |expr: &Expr| matches!(expr, Expr::Tokens(set) if set.contains(*token));
                    rules.exprs().iter().any(|expr| is_stop(expr) && holds(expr))
                };
                return Some(stop_tokens.iter().copied().filter(named).collect());
            }
            pending.push((part, is_followed));
            is_followed |= is_in_a_row && !nullable[part.index()];
        }
    }
    None
}

//! The slow reference for masks, which every suite includes.

use maskwright::Matcher;

pub fn spelled(matcher: &Matcher) -> String {
    let vocabulary = matcher.grammar().compiler().vocabulary();
    let bytes: Vec<_> = matcher.tokens().iter().map(|&id| vocabulary.token_bytes(id)).collect();
    format!("{:?}", String::from_utf8_lossy(&bytes.concat()))
}

pub fn mask(matcher: &mut Matcher) -> Vec<u32> {
    let mut row = vec![0xdead_beef; matcher.grammar().compiler().vocabulary().mask_words()];
    matcher
        .fill_mask(&mut row)
        .unwrap_or_else(|error| panic!("{error} after {}", spelled(matcher)));
    row
}

pub fn tokens_in(row: &[u32]) -> Vec<u32> {
    (0..32 * row.len() as u32)
        .filter(|token| row[*token as usize / 32] >> (token % 32) & 1 != 0)
        .collect()
}

/// Checks the mask against every token run through the machine, and gives the allowed tokens.
pub fn checked_mask(matcher: &mut Matcher, context: &dyn Fn() -> String) -> Vec<u32> {
    let vocabulary = matcher.grammar().compiler().vocabulary().clone();
    // Asking the matcher itself would roll it back, which resets what it remembers between masks.
    // Under a budget, a later fork would take the mask's word for what fits.
    let mut fork = matcher.fork();
    let fast = tokens_in(&mask(matcher));
    assert_eq!(tokens_in(&mask(matcher)), fast, "a second mask differs");
    let slow: Vec<u32> =
        (0..vocabulary.size() as u32).filter(|&token| fork.allows(token).unwrap()).collect();
    if fast != slow {
        let only = |these: &[u32], others: &[u32]| -> Vec<_> {
            let tokens = these.iter().filter(|token| others.binary_search(token).is_err()).take(8);
            tokens.map(|&token| vocabulary.token_bytes(token).escape_ascii().to_string()).collect()
        };
        panic!(
            "{}\nafter {}\nonly in the mask: {:?}\nmissing: {:?}",
            context(),
            spelled(matcher),
            only(&fast, &slow),
            only(&slow, &fast)
        );
    }
    fast
}

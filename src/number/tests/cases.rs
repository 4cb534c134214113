//! Chosen rules, with the texts they take and the prefixes they refuse.

use super::*;
use crate::error::ErrorKind;

/// Each of `dead` must be refused at its last byte, and not before.
#[track_caller]
fn check(rules: &str, valid: &str, incomplete: &str, dead: &str) {
    let numbers = compile(rules).unwrap();
    for text in valid.split_whitespace() {
        assert!(accepts(&numbers, text), "{text} is valid");
    }
    for text in incomplete.split_whitespace() {
        assert!(read(&numbers, text).is_some() && !accepts(&numbers, text), "{text} is incomplete");
    }
    for text in dead.split_whitespace() {
        assert!(read(&numbers, &text[..text.len() - 1]).is_some(), "{text} dies early");
        assert!(read(&numbers, text).is_none(), "{text} is dead");
    }
}

#[test]
fn unbounded_numbers_take_every_finite_form() {
    let valid = "0 -0 -0.0 0e999 12.250 123e5 0.001E+311 1e308 1e-999 1.7976931348623157e308";
    check("", valid, "- 1. 1e 1e+", "01 + . -- 1.e 3.5. 1e999 1e309 18e307 1e0001 0.001e312");
    check("int", "0 -17", "-", "-0 1. 1e 00");
}

#[test]
fn bounds_cut_prefixes_at_once() {
    check("int >= 10 <= 29", "10 29", "1 2", "0 3 9 - 291 15.");
    check("int >= -7", "-7 0 900", "-", "-8 -10");
    check(">= 0", "0 0.0 5e-324 1e-400", "", "- 0e 12e 0.5e");
    check("> 0 < 1", "0.999 1e-05 9.9E-1", "0 0.000 1 1.0 1e-", "- 10 1e+ 1e0 1e-000");
    check(">= 1 <= 5", "5 5.0 4.99 1e0 5E+00", "", "0 6 5.001 10 1e1");
    check(">= -0.75 <= -0.25", "-0.75 -0.250 -2.5e-1", "-0.2 -3", "0 -1 -0.751 -0.24 -0.0");
    check("<= 0", "0 -0.0", "", "1 0.01");
}

#[test]
fn multiples_cut_prefixes_at_once() {
    check("% 0.01 >= 0", "19.99 4.35 1.10 3 1.001e1", "1.001", "0.005 19.999 1.001e000");
    check("int % 7 <= 100 > 0", "7 98", "1 9", "10 99 700");
    check("% 0.123456789", "0 0.246913578 1.23456789e300", "0.2 1", "1e 0.11");
    check("int % 1e-8", "12391239123", "", "1.");
    check("int % 86400", "0 172800", "1 864", "");
    check("% 2 !% 3 >= 0 <= 20", "2 4 20 1e1", "1", "0 6 12 18");
    check("% 1e999999999", "0 0.0", "", "1 -");
}

#[test]
fn rules_hold_for_a_reader_of_doubles() {
    check("< 1", "0.9999999999999999 0.99999999999999994", "", "0.99999999999999995");
    check("< 1 <= 0.99999999999999999999", "0.9", "", "0.99999999999999995");
    check("int >= -1e-998 > -1e-400", "1", "", "0");
    check("> 0", "5e-324 3e-324", "", "1e-400 2e-324");
    check("!= 0.5", "0.5000000000000001", "0.5 0.500", "0.50000000000000000");
    let fractions = "0.5 1.0000000000000002 0.30000000000000004 4503599627370495.5 1e-300";
    check("!% 1", fractions, "0 1 1.0 1.0000000000000001", "1e0 1e-400 12.000000000000000");
    assert!(!accepts(&compile("!% 1").unwrap(), "1.00000000000000000001"));
    let others = "5.000000000000001 0.30000000000000004 1e-300";
    check("!% 5", others, "5 5.0000000000000001 4.9999999999999999", "1e-400");
    check("!% 0.1", "0.30000000000000004", "0.3", "0.30000000000000001");
    let int64 = "int >= -9223372036854775808 <= 9223372036854775807";
    let dead = "9223372036854775808 -9223372036854775809";
    check(int64, "9223372036854775807 -9223372036854775808", "", dead);
    check("int < 9223372036854775808", "9223372036854775295", "", "9223372036854775296");
}

#[test]
fn digits_are_limited_unless_a_constant_needs_more() {
    let ones = |count| "1".repeat(count);
    let small = |zeros| format!("0.{}1", "0".repeat(zeros));
    check("int <= 1e400", &ones(64), "", &ones(65));
    check("", &format!("{} {}", ones(64), small(62)), "", &format!("{}. {}", ones(64), small(63)));
    check("> 0", &small(62), "", &format!("0.{}", "0".repeat(63)));
    check("int >= 1e100", &ones(101), &ones(100), &ones(102));
    let long = format!("0.000{}", ones(80));
    check(&format!(">= {long} <= {long}"), &long, "0.0001", "0.0002");
}

#[test]
fn rules_that_nothing_satisfies_give_none() {
    let empty = [
        ">= 2 <= 1",
        "> 1 <= 1",
        "int > 1 < 2",
        "int !% 1",
        "% 6 !% 3",
        "% 7 >= 8 <= 13",
        ">= 1e400",
        "> 1.7976931348623157e308",
        "> 0 <= 1e-400",
        "> 1 < 1.0000000000000002",
        "!% 1 >= 1e16",
        "int >= 1 <= 2 != 1 != 2",
        "% 1e999999999 > 0",
    ];
    assert_eq!(empty.into_iter().find(|rules| compile(rules).is_some()), None);
}

#[test]
fn thousands_of_exceptions_are_exact() {
    let exceptions: String = (0..3000).filter(|&n| n != 1234).map(|n| format!(" != {n}")).collect();
    let numbers = compile(&format!("int >= 0 < 3000 {exceptions}")).unwrap();
    assert_eq!((numbers.count(10), finish(&numbers, numbers.start()).as_str()), (1, "1234"));
    check(&exceptions, "1234 3000 -1 7.5", "7 7.0 2999", "7e000");
}

#[test]
fn what_cannot_be_enforced_is_refused() {
    let refusal = |text, mut fuel| Numbers::new(&rules(text), &mut fuel).unwrap_err().kind();
    assert_eq!(refusal("% 0.123456789012345678901234567", Fuel::default()), ErrorKind::Unsupported);
    let limits = crate::Limits { compile_work: 1000, ..Default::default() };
    assert_eq!(refusal("!= 1 != 2 != 3 != 4", Fuel::new(&limits, None)), ErrorKind::Limit);
}

#[test]
fn prefixes_with_one_future_share_a_state() {
    let same = |rules, left, right| {
        let numbers = compile(rules).unwrap();
        assert_eq!(read(&numbers, left).unwrap(), read(&numbers, right).unwrap(), "{rules}");
    };
    same(">= 0", "12", "57");
    same(">= 0", "10.5", "99.0");
    same("int", "-10", "99");
    same("int >= 1 <= 65535", "123", "579");
    same("int % 5", "100", "735");
    same("% 0.01", "10.0", "57.3");
    same("", "-2.5", "7.1");
    assert!(size_of::<NumberState>() <= 24);
}

#[test]
fn equal_rules_are_one_key() {
    assert_eq!(rules(">= 1 > 1.0 >= 0 % 2 % 3 != 5 != 4"), rules("!= 4 != 5 % 3.0 % 2 > 1"));
    assert_eq!(rules("< 5 <= 5 < 6"), rules("<= 5 < 5"));
    assert_eq!(rules("% 0.5 int % 1"), rules("int"));
}

#[test]
fn large_sets_are_counted_without_walking_them() {
    let count = |rules| compile(rules).unwrap().count(u64::MAX);
    assert_eq!(count("int >= -1e12 <= 1e12"), 2_000_000_000_001);
    assert_eq!(count("% 0.25 > 0 <= 1e9"), 4_000_000_000);
    assert_eq!(count("> 0 < 1"), u64::MAX);
    assert_eq!(compile("!% 1").unwrap().count(1000), 1000);
}

#[test]
fn long_finishes_are_found() {
    let start = |rules| compile(rules).map(|numbers| finish(&numbers, numbers.start())).unwrap();
    assert_eq!(start(">= 1000000"), "1e6");
    assert_eq!(start("int % 123456789 > 0"), "123456789");
    assert_eq!(start("> 1 < 1.0000000000000004"), "1.0000000000000002");
    assert_eq!(start("int >= 1e308").len(), 309);
    let long = format!("0.{}{}", "0".repeat(900), "7".repeat(990));
    let numbers = compile(&format!(">= {long} <= {long}")).unwrap();
    assert_eq!(finish(&numbers, read(&numbers, "0").unwrap()), long[1..]);
}

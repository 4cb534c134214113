use super::reference::Literal;
use super::*;
use crate::number::doubles;

#[test]
fn equal_values_are_equal() {
    for texts in [["1", "1.0", "10e-1"], ["0", "-0", "0.00e999"], ["-1200", "-1.2E+3", "-0.012e5"]]
    {
        assert!(texts.iter().all(|text| decimal(text) == decimal(texts[0])), "{texts:?}");
    }
    assert_eq!(Decimal::one(), decimal("1"));
    assert_eq!(Decimal::from(0), Decimal::zero());
    assert_eq!(Decimal::from(u64::MAX), decimal("18446744073709551615"));
}

#[test]
fn only_json_numbers_parse() {
    for text in ["", "-", "+1", "01", "1.", ".5", "1e", "1e+", "1e+-1", "1.2.3", " 1", "NaN", "١"]
    {
        assert_eq!(Decimal::parse(text), None, "{text}");
    }
}

#[test]
fn order_and_multiples_match_the_reference() {
    let texts = "-1e30 -12.5 -12 -0.001 1e-30 0.0075 0.25 1 1.5 4.5 12 1024 1e10 1e308 0.123456789 \
        36893488147419103232 123456789012345678901234567890 246913578024691357802469135780e5";
    for left in texts.split_whitespace().chain(["0"]) {
        for right in texts.split_whitespace() {
            let [a, b] = [left, right].map(|text| Literal::new(text).unwrap());
            assert_eq!(decimal(left).cmp(&decimal(right)), a.compare(&b), "{left} {right}");
            let is_multiple = decimal(left).is_multiple_of(&decimal(right));
            assert_eq!(is_multiple, a.is_multiple_of(&b), "{left} {right}");
        }
    }
}

#[test]
fn huge_exponents_cost_nothing() {
    let (huge, tiny) = (decimal("1e999999999"), decimal("1e-99999999999999999999999"));
    assert!(huge.is_integer() && tiny.is_positive() && !tiny.is_integer() && tiny < huge);
    assert!(rules("% 0.0625").contains(&huge) && !rules("% 7").contains(&huge));
    assert!(huge.spellings().is_empty());
    assert_eq!(decimal("1e-999999999").spellings(), ["1e-999999999"]);
}

#[test]
fn counts_saturate() {
    let counts = ["0", "2.0", "3e2", "1e19", "1e20", "1e999999999", "-1", "1.5"];
    let big = Some(u64::MAX);
    let expected = [Some(0), Some(2), Some(300), Some(10u64.pow(19)), big, big, None, None];
    assert_eq!(counts.map(|text| decimal(text).to_count()), expected);
}

#[test]
fn spellings_are_those_of_common_writers() {
    let spellings = |text| decimal(text).spellings().join(" ");
    assert_eq!(spellings("-0.0"), "0");
    assert_eq!(spellings("1.20e3"), "1200");
    assert_eq!(spellings("-12.50"), "-12.5");
    assert_eq!(spellings("1e-4"), "0.0001");
    assert_eq!(spellings("1e-5"), "0.00001 1e-05");
    assert_eq!(spellings("-1.5e-7"), "-0.00000015 -1.5e-07 -1.5e-7");
    assert_eq!(spellings("1e-10"), "0.0000000001 1e-10");
    assert_eq!(spellings("1e308").len(), 309);
    assert_eq!(spellings("2e308"), "");
}

#[test]
fn neighbours_sit_on_the_edge_between_two_doubles() {
    let mut rng = fastrand::Rng::with_seed(1);
    let random = (0..2000).map(|_| f64::from_bits(rng.u64(..))).filter(|double| double.is_finite());
    let edges = [0.0, 5e-324, 1e-3, 0.1, 1.0, 1e3, 2f64.powi(53), 2f64.powi(53) + 2.0, 1e23];
    for double in random.chain(edges).chain(edges.map(|edge| -edge)) {
        let above = doubles::above(&decimal(&format!("{double:e}"))).unwrap();
        assert_eq!(above.to_f64(), double.next_up(), "{double:e}");
        let grid = (above.scale() + 1 - (64 + above.scale().min(0)).max(20)) as i32;
        let before = match above.is_positive() {
            true => Decimal::from_units(&(above.units(grid) - 1u8), grid),
            false => Decimal::from_units(&(above.units(grid) + 1u8), grid).negated(),
        };
        assert_eq!(before.to_f64(), double, "{double:e}");
    }
    let (largest, grid) = (doubles::largest(), 309 - 64);
    assert_eq!(largest.to_f64(), f64::MAX);
    assert!(Decimal::from_units(&(largest.units(grid) + 1u8), grid).to_f64().is_infinite());
}

#[test]
fn fractions_are_told_as_a_reader_of_doubles_tells_them() {
    let mut rng = fastrand::Rng::with_seed(2);
    for _ in 0..20_000 {
        let places = rng.u32(..18);
        let whole = rng.u64(..10u64.pow(17 - places));
        let significand = (whole * 10u64.pow(places) + rng.u64(..30)).abs_diff(15).max(1);
        let double: f64 = format!("{significand}e-{places}").parse().unwrap();
        let is_fraction = doubles::reads_as_fraction(significand, -(places as i32));
        assert_eq!(is_fraction, double.fract() != 0.0, "{significand}e-{places}");
    }
    assert!(doubles::reads_as_fraction(99_999_999_999_999_994, -17));
    assert!(!doubles::reads_as_fraction(99_999_999_999_999_995, -17));
}

use proptest::prelude::*;
use redloop_harness::{Amount, Decimal};

use crate::stores::seeded;

#[test]
fn only_positive_exact_decimals_are_amounts() {
    let too_fine = "0.10000000000000000000000000000001";
    for json in
        ["0", "-0", "0.00", "-5", "\"-5\"", "1e2", "\"1_000\"", "\"NaN\"", "\"\"", "null", "[5]", "true", too_fine]
    {
        assert!(serde_json::from_str::<Amount>(json).is_err(), "{json}");
    }
}

#[test]
fn the_schema_of_an_amount_asks_for_a_positive_number() {
    let schema = schemars::schema_for!(Amount).to_value();
    assert_eq!(
        (&schema["title"], &schema["type"], &schema["exclusiveMinimum"]),
        (&"Amount".into(), &"number".into(), &0.into())
    );
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn an_amount_keeps_every_digit(text in "[1-9][0-9]{0,17}(\\.[0-9]{1,10})?") {
        for json in [text.clone(), format!("{text:?}")] {
            let amount: Amount = serde_json::from_str(&json).unwrap();
            prop_assert_eq!(&amount.to_string(), &text);
            prop_assert_eq!(&Decimal::from(amount).to_string(), &text);
        }
    }
}

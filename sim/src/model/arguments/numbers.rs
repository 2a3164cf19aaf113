//! Numbers within a schema's bounds, with several digits wherever the bounds allow.

use serde_json::Value;

use super::schema::{Shape, out_of_bounds};
use crate::chance::Dice;

/// Where a number is looked for, best first.
const WINDOWS: [(f64, f64); 5] =
    [(1000.0, 9999.0), (10.0, 999.0), (10_000.0, f64::MAX), (f64::MIN, -10.0), (-10.0, 10.0)];
const CHOICES_MAX: f64 = 9000.0;

pub(super) fn within(shape: &Shape, integer: bool, dice: &mut Dice) -> Option<Value> {
    let bounds =
        |keywords: [&'static str; 2]| keywords.into_iter().flat_map(|key| shape.each(key)).filter_map(Value::as_f64);
    let least = bounds(["minimum", "exclusiveMinimum"]).fold(f64::MIN, f64::max);
    let most = bounds(["maximum", "exclusiveMaximum"]).fold(f64::MAX, f64::min);
    let multiple = shape.each("multipleOf").filter_map(Value::as_f64).find(|multiple| *multiple > 0.0);
    let fits = |number: &f64| {
        let is_whole = |number: f64| (number - number.round()).abs() < 1e-9;
        (!integer || number.fract() == 0.0)
            && multiple.is_none_or(|multiple| is_whole(number / multiple))
            && !shape.0.iter().any(|node| out_of_bounds(node, *number))
    };
    let mut draw = |(low, high): (f64, f64), step: f64| {
        let (first, last) = ((low.max(least) / step).ceil(), (high.min(most) / step).floor());
        let count = (last - first + 1.0).min(CHOICES_MAX) as usize;
        let start = dice.below(count.max(1));
        let steps = (0..count).map(|offset| ((start + offset) % count) as f64);
        let numbers = steps.map(|steps| if high < 0.0 { last - steps } else { first + steps } * step);
        // Three steps of 0.1 must be spelled 0.3.
        numbers.map(|number| if step.fract() == 0.0 { number } else { (number * 1e9).round() / 1e9 }).find(fits)
    };
    // Whole numbers come first, since validators disagree on the multiples of a fraction.
    let coarse = multiple.filter(|multiple| *multiple > 1.0).unwrap_or(1.0);
    let fine = multiple.unwrap_or(if integer { 1.0 } else { 0.01 });
    let number = WINDOWS[..4].iter().find_map(|window| draw(*window, coarse));
    let number = number.or_else(|| WINDOWS.iter().find_map(|window| draw(*window, fine)));
    number.or_else(|| Some(least / 2.0 + most / 2.0).filter(fits)).map(spelled)
}

/// A whole number without its `.0`, which strict validators would not take for an integer.
pub(super) fn spelled(number: f64) -> Value {
    if number.fract() == 0.0 && number.abs() < i64::MAX as f64 { (number as i64).into() } else { number.into() }
}

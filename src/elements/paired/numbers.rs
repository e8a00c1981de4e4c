//! Properties whose text is a list of numbers.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::str::FromStr;

use super::EffectError;

/// Parses exactly `N` numbers within `range`, with commas between. The error names `property`.
pub fn parse_numbers<T: FromStr + PartialOrd + Display, const N: usize>(
    property: &str,
    text: &str,
    range: RangeInclusive<T>,
) -> Result<[T; N], EffectError> {
    let number = |part: &str| part.trim().parse().ok().filter(|number| range.contains(number));
    let numbers: Option<Vec<T>> = text.split(',').map(number).collect();
    numbers.and_then(|numbers| numbers.try_into().ok()).ok_or_else(|| {
        let (low, high) = range.into_inner();
        EffectError::Settings(format!(
            "{property} is \"{text}\", expected {N} numbers from {low} to {high}, with commas between"
        ))
    })
}

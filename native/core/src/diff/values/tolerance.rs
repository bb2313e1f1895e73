//! `|l - r| <= abs_tol + rel_tol * max(|l|, |r|)`.

use arrow::datatypes::i256;
use bigdecimal::num_bigint::BigInt;
use bigdecimal::{BigDecimal, ToPrimitive, Zero};

use super::encode::float_of;
use crate::diff::align::Domain;

#[derive(Debug)]
pub struct Tolerance {
    /// In the units of the canonical integers, unless the domain has floats.
    absolute: BigDecimal,
    relative: BigDecimal,
    whole_absolute: i256,
    approximate: [f64; 2],
}

impl Tolerance {
    /// `None` if it would accept nothing but equality.
    pub fn new(absolute: BigDecimal, relative: BigDecimal) -> Option<Self> {
        let whole_absolute = i256::from_string(&absolute.with_scale(0).to_plain_string()).unwrap_or(i256::MAX);
        let approximate = [&absolute, &relative].map(|number| number.to_f64().unwrap_or(f64::MAX));
        (!absolute.is_zero() || !relative.is_zero()).then_some(Self { absolute, relative, whole_absolute, approximate })
    }

    /// The same for whole numbers, which an absolute tolerance below one cannot bring together.
    pub fn of_whole_numbers(absolute: BigDecimal, relative: BigDecimal) -> Option<Self> {
        Self::new(if relative.is_zero() { absolute.with_scale(0) } else { absolute }, relative)
    }

    /// Whether two different canonical integers are close enough.
    pub fn accepts(&self, left: i256, right: i256, domain: Domain) -> bool {
        match domain {
            Domain::Float { single } | Domain::Mixed { single } => {
                self.accepts_floats(float_of(left, domain), float_of(right, domain), single)
            }
            _ => self.accepts_exactly(left, right),
        }
    }

    fn allowed(&self, magnitude: f64) -> f64 {
        self.approximate[0] + self.approximate[1] * magnitude
    }

    fn accepts_floats(&self, left: f64, right: f64, single: bool) -> bool {
        let magnitude = left.abs().max(right.abs());
        let allowed = self.allowed(magnitude);
        // 320.3 - 320.25 is 0.05000000000001137. The cap keeps huge numbers from passing on rounding alone.
        let rounding = (if single { f32::EPSILON.into() } else { f64::EPSILON } * 2.0 * magnitude).min(allowed / 2.0);
        left.is_finite() && right.is_finite() && (left - right).abs() <= allowed + rounding
    }

    fn accepts_exactly(&self, left: i256, right: i256) -> bool {
        // Neither overflows: both values have at most 76 digits.
        let (distance, magnitude) =
            (left.wrapping_sub(right).wrapping_abs(), left.wrapping_abs().max(right.wrapping_abs()));
        if distance <= self.whole_absolute || self.relative.is_zero() {
            return distance <= self.whole_absolute;
        }
        let ratio = float_of(distance, Domain::Plain) / self.allowed(float_of(magnitude, Domain::Plain));
        if (ratio - 1.0).abs() > 1e-9 {
            return ratio < 1.0;
        }
        let big = |value: i256| BigDecimal::from(BigInt::from_signed_bytes_le(&value.to_le_bytes()));
        big(distance) <= &self.absolute + &self.relative * big(magnitude)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tolerance(absolute: &str, relative: &str) -> Tolerance {
        Tolerance::new(absolute.parse().unwrap(), relative.parse().unwrap()).unwrap()
    }

    #[test]
    fn integers_are_exact_at_the_boundary() {
        let accepts = |left: i128, right: i128| {
            tolerance("0", "0.1").accepts_exactly(i256::from_i128(left), i256::from_i128(right))
        };
        let big = 10i128.pow(37);
        assert!(accepts(big, big / 10 * 9) && !accepts(big, big / 10 * 9 - 1));
    }

    #[test]
    fn floats_allow_for_binary_rounding_and_no_more() {
        assert!(tolerance("0.05", "0").accepts_floats(320.25, 320.3, false));
        assert!(!tolerance("0.05", "0").accepts_floats(320.25, 320.3000001, false));
        assert!(!tolerance("0.5", "0").accepts_floats(1e16, 1e16 + 2.0, false));
        assert!(!tolerance("0", "1").accepts_floats(f64::INFINITY, 1.0, false));
    }
}

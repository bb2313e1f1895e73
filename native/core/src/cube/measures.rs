//! Aggregate functions: which accumulators each needs, and how its value comes from their states.

use std::str::FromStr;
use std::sync::Arc;

use arrow::array::{ArrayRef, Decimal128Array, Float64Array};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{DataType as Arrow, i256};
use bigdecimal::{BigDecimal, RoundingMode, ToPrimitive};
use bytemuck::Pod;
use serde::{Deserialize, Serialize};

use super::accumulators::{Kind, optional_bytes, records};
use super::cells::Table;
use super::column::{Values, is_word};
use super::design::{Design, Presence, Slot, obstacle_to_comparing};
use super::sketch::{estimate, precision_for};
use crate::arrays::longs;
use crate::schema::{DataType, Field};
use crate::{Error, Result};

const DEFAULT_DEVIATION: f64 = 0.05;

/// Spark averages decimals of up to this precision as doubles.
const DOUBLE_AVERAGE_PRECISION: u8 = 11;

/// An aggregate function applied to columns of the input. The host has already made filtered rows NULL.
#[derive(Serialize, Deserialize)]
pub struct Call<Argument = usize> {
    pub function: String,
    #[serde(default)]
    pub distinct: bool,
    pub arguments: Vec<Argument>,
    /// The relative standard deviation of an approximate count.
    pub deviation: Option<f64>,
}

/// The aggregate functions that Rust computes.
#[derive(Clone, Copy, PartialEq)]
pub enum Function {
    Count,
    CountIf,
    ApproximateCount,
    Sum { is_try: bool },
    Average { is_try: bool },
    Extreme { greatest: bool },
    Variance { of_sample: bool, as_deviation: bool },
    OfBooleans(Kind),
    OfBits(Kind),
}

impl Function {
    /// By any of Spark's names for it.
    pub fn named(name: &str) -> Option<Self> {
        Some(match name.to_lowercase().as_str() {
            "count" => Self::Count,
            "count_if" => Self::CountIf,
            "approx_count_distinct" => Self::ApproximateCount,
            "sum" => Self::Sum { is_try: false },
            "try_sum" => Self::Sum { is_try: true },
            "avg" | "mean" => Self::Average { is_try: false },
            "try_avg" => Self::Average { is_try: true },
            "min" => Self::Extreme { greatest: false },
            "max" => Self::Extreme { greatest: true },
            "variance" | "var_samp" => Self::Variance { of_sample: true, as_deviation: false },
            "var_pop" => Self::Variance { of_sample: false, as_deviation: false },
            "std" | "stddev" | "stddev_samp" => Self::Variance { of_sample: true, as_deviation: true },
            "stddev_pop" => Self::Variance { of_sample: false, as_deviation: true },
            "bool_and" | "every" => Self::OfBooleans(Kind::Least),
            "bool_or" | "any" | "some" => Self::OfBooleans(Kind::Greatest),
            "bit_and" => Self::OfBits(Kind::BitAnd),
            "bit_or" => Self::OfBits(Kind::BitOr),
            "bit_xor" => Self::OfBits(Kind::BitXor),
            _ => return None,
        })
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Overflow {
    /// Integers wrap around, and decimals become NULL.
    Legacy,
    Null,
    Fail,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Measure {
    Count(Slot),
    Present(Presence),
    Estimate(Slot),
    /// A state that is a value of the result's type, where there was any value.
    Word {
        state: Slot,
        count: Presence,
    },
    Bytes(Slot),
    Sum {
        sum: Slot,
        count: Presence,
        overflow: Overflow,
    },
    /// `shape` is the precision and scale of a decimal argument.
    Average {
        sum: Slot,
        count: Presence,
        overflow: Overflow,
        shape: Option<(u8, i8)>,
    },
    Variance {
        moments: Slot,
        of_sample: bool,
        as_deviation: bool,
    },
}

impl Measure {
    /// Adds what a call needs to the design, or gives `None` if only Spark can compute it.
    pub fn of(call: &Call, design: &mut Design, ansi: bool) -> Option<Self> {
        let function = Function::named(&call.function)?;
        let sources: Vec<_> = call.arguments.iter().map(|column| design.add_source(vec![*column])).collect();
        let is_comparable = sources.iter().all(|source| obstacle_to_comparing(design.field(*source)).is_none());
        let source = match (function, call.distinct, &sources[..]) {
            (Function::Count, false, []) => return Some(Self::Count(design.add_state(Kind::Rows, None))),
            (Function::Count, true, [_, ..]) if is_comparable => {
                return Some(Self::Count(design.add_distinct(sources)));
            }
            (_, false, [source]) => *source,
            _ => return None,
        };
        let data_type = design.field(source).data_type.clone();
        let (of_floats, is_boolean) = (data_type.is_float(), data_type == DataType::Boolean);
        let overflow = |is_try| match (is_try, ansi) {
            (true, _) => Overflow::Null,
            (false, true) => Overflow::Fail,
            (false, false) => Overflow::Legacy,
        };
        let sum = match data_type.decimal_shape() {
            Some(_) if is_word(&data_type.physical()) => Some(Kind::IntegerSum),
            Some(_) => Some(Kind::WideSum),
            None => of_floats.then_some(Kind::FloatSum),
        };
        let shape = data_type.decimal_shape().filter(|_| !data_type.is_integer());
        let state = |design: &mut Design, kind| design.add_state(kind, Some(source));
        Some(match function {
            Function::Extreme { greatest } if is_comparable => Self::extreme(design, source, greatest),
            Function::OfBooleans(kind) if is_boolean => Self::word(design, source, kind),
            Function::OfBits(kind) if data_type.is_integer() => Self::word(design, source, kind),
            Function::Count => Self::Present(design.add_presence(source)),
            Function::CountIf if is_boolean => Self::Count(state(design, Kind::CountTrue)),
            Function::Sum { is_try } => {
                Self::Sum { sum: state(design, sum?), count: design.add_presence(source), overflow: overflow(is_try) }
            }
            Function::Average { is_try } => Self::Average {
                sum: state(design, sum?),
                count: design.add_presence(source),
                overflow: overflow(is_try),
                shape,
            },
            Function::Variance { of_sample, as_deviation } if of_floats || data_type.is_integer() => {
                Self::Variance { moments: state(design, Kind::Moments { of_floats }), of_sample, as_deviation }
            }
            Function::ApproximateCount if is_comparable => {
                match precision_for(call.deviation.unwrap_or(DEFAULT_DEVIATION)) {
                    Some(precision) => Self::Estimate(state(design, Kind::Sketch { precision, of_floats })),
                    None => Self::Count(design.add_distinct(vec![source])),
                }
            }
            _ => return None,
        })
    }

    pub fn extreme(design: &mut Design, source: usize, greatest: bool) -> Self {
        if is_word(&design.field(source).data_type.physical()) {
            return Self::word(design, source, if greatest { Kind::Greatest } else { Kind::Least });
        }
        Self::Bytes(design.add_state(if greatest { Kind::GreatestBytes } else { Kind::LeastBytes }, Some(source)))
    }

    fn word(design: &mut Design, source: usize, kind: Kind) -> Self {
        Self::Word { state: design.add_state(kind, Some(source)), count: design.add_presence(source) }
    }

    /// The measure's values, of the type of `field`.
    pub fn evaluate(&self, cells: &Selection, field: &Field) -> Result<ArrayRef> {
        let physical = field.data_type.physical();
        let present = |count: Presence| Some(cells.counts(count).iter().map(|n| *n > 0).collect::<NullBuffer>());
        match *self {
            Self::Count(count) => Ok(longs(cells.read(count))),
            Self::Present(count) => Ok(longs(cells.counts(count))),
            Self::Estimate(sketch) => {
                let registers = cells.states(sketch);
                Ok(longs(registers.chunks_exact(registers.len() / cells.cells.len()).map(estimate)))
            }
            Self::Word { state, count } => Values::Words(cells.read(state).into()).decode(&physical, present(count)),
            Self::Bytes(state) => {
                let states = cells.states(state);
                let values: Vec<_> = optional_bytes(&states).collect();
                let nulls = values.iter().map(Option::is_some).collect();
                Values::from_bytes(values.iter().map(|v| v.unwrap_or_default()), states.len())?
                    .decode(&physical, Some(nulls))
            }
            Self::Sum { sum, count, .. } if field.data_type.is_float() => {
                Ok(Arc::new(Float64Array::new(cells.read(sum).into(), present(count))))
            }
            Self::Sum { sum, count, overflow } => {
                exact(cells.exact_sums(sum), &cells.counts(count), field, overflow, |sum, _| Some(sum))
            }
            Self::Average { sum, count, shape: None, .. } => {
                let sums = match cells.kind(sum) {
                    Kind::FloatSum => cells.read(sum),
                    _ => cells.read::<i128>(sum).into_iter().map(|sum| sum as f64).collect(),
                };
                let counts = cells.counts(count);
                Ok(doubles(sums.into_iter().zip(counts).map(|(sum, count)| (count > 0).then(|| sum / count as f64))))
            }
            Self::Average { sum, count, overflow, shape: Some(shape) } => {
                let scale = field.data_type.decimal_shape().map_or(0, |(_, scale)| scale);
                let average = |sum, count| decimal_average(sum, count, shape, scale);
                exact(cells.exact_sums(sum), &cells.counts(count), field, overflow, average)
            }
            Self::Variance { moments, of_sample, as_deviation } => {
                let variance = |[count, _, squares]: [f64; 3]| {
                    let freedom = count - f64::from(u8::from(of_sample));
                    (freedom > 0.0).then(|| if as_deviation { (squares / freedom).sqrt() } else { squares / freedom })
                };
                Ok(doubles(cells.read(moments).into_iter().map(variance)))
            }
        }
    }
}

/// Some finished cells.
pub struct Selection<'a> {
    pub design: &'a Design,
    pub table: &'a Table,
    pub cells: &'a [u32],
}

impl Selection<'_> {
    fn kind(&self, slot: Slot) -> Kind {
        self.table.kinds[self.design.position(slot)]
    }

    fn states(&self, slot: Slot) -> Vec<u8> {
        let mut states = Vec::new();
        self.table.states[self.design.position(slot)].export(self.cells, &mut states);
        states
    }

    pub fn read<S: Pod>(&self, slot: Slot) -> Vec<S> {
        records(&self.states(slot)).collect()
    }

    fn counts(&self, Presence { rows, nulls }: Presence) -> Vec<i64> {
        self.read::<i64>(rows).into_iter().zip(self.read::<i64>(nulls)).map(|(rows, nulls)| rows - nulls).collect()
    }

    fn exact_sums(&self, slot: Slot) -> Vec<i256> {
        let join = |[upper, lower]: [i128; 2]| (i256::from_i128(upper) << 64) + i256::from_i128(lower);
        match self.kind(slot) {
            Kind::WideSum => self.read(slot).into_iter().map(join).collect(),
            _ => self.read(slot).into_iter().map(i256::from_i128).collect(),
        }
    }
}

fn doubles(values: impl Iterator<Item = Option<f64>>) -> ArrayRef {
    Arc::new(values.collect::<Float64Array>())
}

fn has_digits(value: i256, digits: u8) -> bool {
    value.to_i128().is_some_and(|value| value.unsigned_abs() < 10u128.pow(digits.min(38).into()))
}

/// Rounds half up to `result_scale`. Gives `None` if the sum overflows the ten more digits that Spark allows it.
fn decimal_average(sum: i256, count: i64, (precision, scale): (u8, i8), result_scale: i8) -> Option<i256> {
    if precision <= DOUBLE_AVERAGE_PRECISION {
        let average = sum.as_i128() as f64 / count as f64 / 10f64.powi(scale.into());
        let rounded = BigDecimal::from_str(&average.to_string())
            .ok()?
            .with_scale_round(result_scale.into(), RoundingMode::HalfUp);
        return rounded.into_bigint_and_scale().0.to_i128().map(i256::from_i128);
    }
    let (count, factor) = (i256::from(count), i256::from_i128(10i128.pow((result_scale - scale) as u32)));
    let half = if sum.is_negative() { -count } else { count };
    has_digits(sum, precision + 10).then(|| (((sum * factor) << 1) + half) / (count << 1))
}

/// An array of longs or decimals, made of each cell's sum and count by `finish`, which gives `None` on overflow.
fn exact(
    sums: Vec<i256>,
    counts: &[i64],
    field: &Field,
    overflow: Overflow,
    finish: impl Fn(i256, i64) -> Option<i256>,
) -> Result<ArrayRef> {
    let fits = |value: &i256| match field.data_type {
        DataType::Decimal { precision, .. } => has_digits(*value, precision),
        _ => overflow == Overflow::Legacy || i64::try_from(value.as_i128()).is_ok(),
    };
    let value = |(sum, count): (i256, &i64)| match (*count > 0).then(|| finish(sum, *count).filter(fits)) {
        Some(None) if overflow == Overflow::Fail => Err(Error::Argument(format!(
            "[ARITHMETIC_OVERFLOW] {} overflows {}. Cast its argument to a wider type, or use try_sum or try_avg to get \
             NULL instead",
            field.name,
            field.type_name()
        ))),
        value => Ok(value.flatten().map(i256::as_i128)),
    };
    let unscaled: Decimal128Array = sums.into_iter().zip(counts).map(value).collect::<Result<_>>()?;
    match field.data_type.physical() {
        wide @ Arrow::Decimal128(..) => Ok(Arc::new(unscaled.with_data_type(wide))),
        narrow => {
            let words = unscaled.values().iter().map(|value| *value as i64).collect();
            Values::Words(words).decode(&narrow, unscaled.into_parts().2)
        }
    }
}

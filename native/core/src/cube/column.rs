//! Values of any type as either 64-bit words or bytes, in a form that sorts as Spark sorts them.
//!
//! Everything past this file knows only those two forms.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray, BooleanArray, Int64Array, NullArray, PrimitiveArray};
use arrow::buffer::{NullBuffer, OffsetBuffer, ScalarBuffer};
use arrow::compute::take;
use arrow::datatypes::{
    ArrowPrimitiveType, DataType as Arrow, Decimal128Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type,
    Int64Type,
};
use arrow::row::{RowConverter, SortField};

use crate::arrays::unpack;
use crate::schema::{list_of, struct_of};
use crate::{Error, Result};

/// The word of -0.0, which sorts just below 0.0 and groups with it.
const NEGATIVE_ZERO: i64 = -1;

/// The word that stands for all those that group with `word`.
#[inline]
pub fn grouped_word(word: i64, is_float: bool) -> i64 {
    if is_float && word == NEGATIVE_ZERO { 0 } else { word }
}

/// Flips the bits of negative floats, so that they sort as integers. It is its own inverse.
fn flip(bits: i64) -> i64 {
    bits ^ ((bits >> 63) & i64::MAX)
}

/// Every NaN becomes one NaN, above infinity.
fn float_word(value: f64) -> i64 {
    const NAN: i64 = 0x7ff8 << 48;
    if value.is_nan() { NAN } else { flip(value.to_bits() as i64) }
}

pub fn word_float(word: i64) -> f64 {
    f64::from_bits(flip(word) as u64)
}

/// The unscaled value of a decimal too wide for a word.
pub fn wide_decimal(bytes: &[u8]) -> i128 {
    bytes.try_into().map_or(0, |bytes| i128::from_be_bytes(bytes) ^ i128::MIN)
}

pub fn is_word(physical: &Arrow) -> bool {
    !matches!(physical, Arrow::Binary | Arrow::Decimal128(..) | Arrow::Struct(_) | Arrow::List(_))
}

/// Values without their NULLs: what stands in a NULL's place means nothing.
pub enum Values {
    Words(ScalarBuffer<i64>),
    Bytes(BinaryArray),
}

impl Values {
    pub fn encode(array: &ArrayRef) -> Result<Self> {
        fn words<T: ArrowPrimitiveType>(array: &ArrayRef, word: impl Fn(T::Native) -> i64) -> Values {
            Values::Words(array.as_primitive::<T>().values().iter().map(|value| word(*value)).collect())
        }
        Ok(match array.data_type() {
            Arrow::Null => Self::Words(vec![0; array.len()].into()),
            Arrow::Boolean => Self::Words(array.as_boolean().values().iter().map(i64::from).collect()),
            Arrow::Int8 => words::<Int8Type>(array, i64::from),
            Arrow::Int16 => words::<Int16Type>(array, i64::from),
            Arrow::Int32 => words::<Int32Type>(array, i64::from),
            Arrow::Int64 => Self::Words(array.as_primitive::<Int64Type>().values().clone()),
            Arrow::Float32 => words::<Float32Type>(array, |value| float_word(value.into())),
            Arrow::Float64 => words::<Float64Type>(array, float_word),
            Arrow::Binary => Self::Bytes(array.as_binary().clone()),
            Arrow::Decimal128(..) => {
                let unscaled = array.as_primitive::<Decimal128Type>().values().iter();
                Self::Bytes(BinaryArray::from_iter_values(unscaled.map(|value| (value ^ i128::MIN).to_be_bytes())))
            }
            _ => {
                let plain = normalise_floats(&unpack(array)?)?;
                Self::Bytes(row_format(plain.data_type())?.convert_columns(&[plain])?.try_into_binary()?)
            }
        })
    }

    /// Copies byte strings, `total_bytes` in all.
    pub fn from_bytes<'a>(values: impl ExactSizeIterator<Item = &'a [u8]>, total_bytes: usize) -> Result<Self> {
        let (mut offsets, mut bytes) = (Vec::with_capacity(values.len() + 1), Vec::with_capacity(total_bytes));
        offsets.push(0);
        for value in values {
            bytes.extend_from_slice(value);
            offsets.push(i32::try_from(bytes.len()).map_err(Error::internal)?);
        }
        Ok(Self::Bytes(BinaryArray::try_new(OffsetBuffer::new(offsets.into()), bytes.into(), None)?))
    }

    pub fn decode(self, physical: &Arrow, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        match self {
            Self::Words(words) => {
                let words = Int64Array::new(words, nulls.clone());
                Ok(match physical {
                    Arrow::Null => Arc::new(NullArray::new(words.len())),
                    Arrow::Boolean => Arc::new(BooleanArray::from_unary(&words, |word| word != 0)),
                    Arrow::Int8 => Arc::new(words.unary::<_, Int8Type>(|word| word as i8)),
                    Arrow::Int16 => Arc::new(words.unary::<_, Int16Type>(|word| word as i16)),
                    Arrow::Int32 => Arc::new(words.unary::<_, Int32Type>(|word| word as i32)),
                    Arrow::Float32 => Arc::new(words.unary::<_, Float32Type>(|word| word_float(word) as f32)),
                    Arrow::Float64 => Arc::new(words.unary::<_, Float64Type>(word_float)),
                    _ => Arc::new(words),
                })
            }
            Self::Bytes(bytes) => decode_bytes(bytes, physical, nulls),
        }
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Words(words) => words.len(),
            Self::Bytes(bytes) => bytes.len(),
        }
    }
}

fn decode_bytes(bytes: BinaryArray, physical: &Arrow, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
    let rows = 0..bytes.len();
    match physical {
        Arrow::Binary => Ok(Arc::new(BinaryArray::try_new(bytes.offsets().clone(), bytes.values().clone(), nulls)?)),
        Arrow::Decimal128(..) => {
            let unscaled = rows.map(|row| wide_decimal(bytes.value(row))).collect();
            Ok(Arc::new(PrimitiveArray::<Decimal128Type>::new(unscaled, nulls).with_data_type(physical.clone())))
        }
        _ => {
            let (format, is_valid) =
                (row_format(physical)?, |row: &usize| nulls.as_ref().is_none_or(|n| n.is_valid(*row)));
            let parser = format.parser();
            let valid = format.convert_rows(rows.clone().filter(is_valid).map(|row| parser.parse(bytes.value(row))))?;
            let mut positions = 0..;
            let positions: Int64Array = rows.map(|row| is_valid(&row).then(|| positions.next()).flatten()).collect();
            Ok(take(&valid[0], &positions, None)?)
        }
    }
}

/// Arrow's row format puts NULLs first and shorter lists first, as Spark does.
fn row_format(physical: &Arrow) -> Result<RowConverter> {
    Ok(RowConverter::new(vec![SortField::new(physical.clone())])?)
}

fn normalise_floats(array: &ArrayRef) -> Result<ArrayRef> {
    let normal = |value: f64| word_float(float_word(value + 0.0));
    match array.data_type() {
        Arrow::Float32 => {
            Ok(Arc::new(array.as_primitive::<Float32Type>().unary::<_, Float32Type>(|x| normal(x.into()) as f32)))
        }
        Arrow::Float64 => Ok(Arc::new(array.as_primitive::<Float64Type>().unary::<_, Float64Type>(normal))),
        Arrow::Struct(_) => {
            let members = array.as_struct().columns().iter().map(normalise_floats).collect::<Result<_>>()?;
            struct_of(members, array.nulls().cloned(), array.len())
        }
        Arrow::List(_) => {
            let list = array.as_list::<i32>();
            list_of(list.offsets().clone(), normalise_floats(list.values())?, list.nulls().cloned())
        }
        _ => Ok(array.clone()),
    }
}

/// Rows that pick from some values, as a dictionary's keys do.
#[derive(Clone)]
pub struct Column {
    pub values: Arc<Values>,
    /// Each row's position in `values`, or one past the end for NULL. Without picks, the rows are the values.
    pub picks: Option<ScalarBuffer<u32>>,
    pub has_nulls: bool,
}

impl Column {
    pub fn new(values: Arc<Values>, picks: Option<ScalarBuffer<u32>>, nulls: Option<&NullBuffer>) -> Self {
        let Some(nulls) = nulls.filter(|nulls| nulls.null_count() > 0) else {
            return Self { values, picks, has_nulls: false };
        };
        let mut marked = vec![values.len() as u32; nulls.len()];
        nulls.valid_indices().for_each(|row| marked[row] = picks.as_ref().map_or(row as u32, |picks| picks[row]));
        Self { values, picks: Some(marked.into()), has_nulls: true }
    }

    pub fn len(&self) -> usize {
        self.picks.as_ref().map_or(self.values.len(), |picks| picks.len())
    }

    pub fn take(&self, rows: &[u32]) -> Self {
        let picks = self.picks.as_ref().map_or_else(|| rows.to_vec(), |picks| gather(picks, rows));
        Self { picks: Some(picks.into()), ..self.clone() }
    }

    /// The rows in which none of the columns is NULL, unless that is all of them.
    pub fn complete_rows(columns: &[&Self]) -> Option<Vec<u32>> {
        let mut rows: Option<Vec<u32>> = None;
        for column in columns.iter().filter(|column| column.has_nulls) {
            let (picks, null) = (column.picks.as_ref()?, column.values.len() as u32);
            let rows = rows.get_or_insert_with(|| (0..picks.len() as u32).collect());
            // Without a branch, since NULLs come at random.
            let mut kept = 0;
            for position in 0..rows.len() {
                rows[kept] = rows[position];
                kept += usize::from(picks[rows[kept] as usize] != null);
            }
            rows.truncate(kept);
        }
        rows
    }

    /// 1 for each row that is NULL and 0 for the others, or nothing if there is no NULL.
    pub fn null_flags(&self) -> Vec<i64> {
        let picks = self.picks.as_deref().filter(|_| self.has_nulls).unwrap_or_default();
        let null = self.values.len() as u32;
        picks.iter().map(|pick| i64::from(*pick == null)).collect()
    }

    /// The words of a column that has no NULLs.
    pub fn words(&self) -> Cow<'_, [i64]> {
        match (&*self.values, &self.picks) {
            (Values::Words(words), Some(picks)) => gather(words, picks).into(),
            (Values::Words(words), None) => words[..].into(),
            (Values::Bytes(_), _) => Cow::default(),
        }
    }

    /// The bytes at a row that is not NULL.
    #[inline]
    pub fn bytes(&self, row: usize) -> &[u8] {
        match &*self.values {
            Values::Bytes(bytes) => bytes.value(self.picks.as_ref().map_or(row, |picks| picks[row] as usize)),
            Values::Words(_) => &[],
        }
    }
}

pub fn gather<T: Copy>(values: &[T], positions: &[u32]) -> Vec<T> {
    positions.iter().map(|position| values[*position as usize]).collect()
}

/// Makes room for `more`, with less to spare than a vector's usual doubling, since the spare counts as memory held.
pub fn make_room<T>(values: &mut Vec<T>, more: usize) {
    if values.len() + more > values.capacity() {
        values.reserve_exact(more + values.len() / 8);
    }
}

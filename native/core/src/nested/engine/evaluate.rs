//! Evaluates an expression for all of a scope's rows, and holds the kernels that work on any type.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, UInt32Array, new_null_array};
use arrow::buffer::BooleanBuffer;
use arrow::compute::kernels::{cmp, zip::zip};
use arrow::compute::{and_kleene, is_not_null, is_null, not, nullif, or_kleene, take};
use arrow::datatypes::DataType;

use super::compile::{Comparison, Expression, Operation};
use super::scope::{Scope, check_copies, repeat_for_elements};
use super::{Outcome, lists, numbers, sort, strings};
use crate::arrays::unpack;
use crate::schema::struct_of;

impl Expression {
    pub fn evaluate(&self, scope: &Scope) -> Outcome<ArrayRef> {
        if let Some((outer, lists)) = scope.outer_for(self.levels) {
            return repeat_for_elements(&self.evaluate(outer)?, lists);
        }
        let argument = |position: usize| self.arguments[position].evaluate(scope);
        let plain = |position: usize| self.arguments[position].plain(scope);
        let all_plain = || (0..self.arguments.len()).map(plain).collect::<Outcome<Vec<_>>>();
        Ok(match &self.operation {
            Operation::Variable(slot) => scope.variables[*slot].clone(),
            Operation::Literal(value) => {
                check_copies(value, scope.rows)?;
                take(value, &UInt32Array::from(vec![0; scope.rows]), None)?
            }
            Operation::Member(position) => member(&argument(0)?, *position)?,
            Operation::MemberOfElements(position) => lists::member_of_elements(&argument(0)?, *position)?,
            Operation::Struct => {
                struct_of((0..self.arguments.len()).map(argument).collect::<Outcome<_>>()?, None, scope.rows)?
            }
            Operation::Array => lists::of_columns(&all_plain()?, scope.rows)?,
            Operation::Each { kind, level, wants_index } => {
                lists::each(*kind, &argument(0)?, &self.arguments[1], *level, *wants_index, scope)?
            }
            Operation::Flatten => lists::flatten(&argument(0)?)?,
            Operation::Sort { ascending } => sort::sort_elements(&argument(0)?, *ascending, scope)?,
            Operation::Size { null_is_minus_one } => lists::size(&argument(0)?, *null_is_minus_one),
            Operation::Total { average, element, result } => {
                numbers::total(&plain(0)?, *average, element, result, scope)?
            }
            Operation::IsNull => Arc::new(is_null(&argument(0)?)?),
            Operation::IsNotNull => Arc::new(is_not_null(&argument(0)?)?),
            Operation::Not => Arc::new(not(plain(0)?.as_boolean())?),
            Operation::And | Operation::Or => self.connect(scope)?,
            Operation::Case => case(&self.arguments, scope)?,
            Operation::Coalesce => coalesce(&self.arguments, scope)?,
            Operation::Compare(comparison) => Arc::new(compare(*comparison, &argument(0)?, &argument(1)?)?),
            Operation::In => {
                let (value, mut found) = (argument(0)?, BooleanArray::from(vec![false; scope.rows]));
                for position in 1..self.arguments.len() {
                    found = or_kleene(&found, &compare(Comparison::Equal, &value, &argument(position)?)?)?;
                }
                Arc::new(found)
            }
            Operation::Arithmetic(operator, mode) => {
                numbers::arithmetic(*operator, *mode, &plain(0)?, &plain(1)?, scope)?
            }
            Operation::DecimalArithmetic { operator, scales, result } => {
                numbers::decimal_arithmetic(*operator, [&plain(0)?, &plain(1)?], *scales, result, scope)?
            }
            Operation::Negate { only_negatives, mode } => numbers::negate(&plain(0)?, *only_negatives, *mode, scope)?,
            Operation::Cast { from, to, mode } => numbers::cast(&plain(0)?, from, to, *mode, scope)?,
            Operation::Text(edit) => strings::edit(*edit, &argument(0)?, scope)?,
            Operation::Search(place) => strings::search(*place, &plain(0)?, &plain(1)?),
            Operation::Length => strings::length(&plain(0)?, scope)?,
            Operation::Substring => strings::substring(&all_plain()?, scope)?,
            Operation::Concat => strings::concat(&all_plain()?, scope)?,
            Operation::Replace => strings::replace(&all_plain()?, scope)?,
        })
    }

    /// The value without dictionaries.
    pub fn plain(&self, scope: &Scope) -> Outcome<ArrayRef> {
        Ok(unpack(&self.evaluate(scope)?)?)
    }

    fn is_null_literal(&self) -> bool {
        matches!(&self.operation, Operation::Literal(value) if value.logical_null_count() > 0)
    }

    /// AND and OR, whose right side counts only where the left does not decide.
    fn connect(&self, scope: &Scope) -> Outcome<ArrayRef> {
        let is_or = matches!(self.operation, Operation::Or);
        let left = self.arguments[0].plain(scope)?;
        let left = left.as_boolean();
        let undecided = !&if is_or { holds(left) } else { holds(&not(left)?) };
        let right = self.arguments[1].plain(&scope.branch(&undecided))?;
        Ok(Arc::new(if is_or { or_kleene(left, right.as_boolean())? } else { and_kleene(left, right.as_boolean())? }))
    }
}

/// Where a condition is true, and neither false nor NULL.
pub fn holds(condition: &BooleanArray) -> BooleanBuffer {
    condition.nulls().map_or_else(|| condition.values().clone(), |nulls| condition.values() & nulls.inner())
}

/// The same values, but NULL outside `visible`.
pub fn only_where(values: &ArrayRef, visible: &BooleanBuffer) -> Outcome<ArrayRef> {
    if visible.count_set_bits() == visible.len() || *values.data_type() == DataType::Null {
        return Ok(values.clone());
    }
    Ok(nullif(values, &BooleanArray::new(!visible, None))?)
}

pub fn member(structs: &ArrayRef, position: usize) -> Outcome<ArrayRef> {
    let values = structs.as_struct().column(position);
    structs.nulls().map_or_else(|| Ok(values.clone()), |nulls| only_where(values, nulls.inner()))
}

fn choose(first_where: &BooleanBuffer, first: ArrayRef, second: ArrayRef) -> Outcome<ArrayRef> {
    Ok(match first_where.count_set_bits() {
        0 => second,
        all if all == first_where.len() => first,
        _ => zip(&BooleanArray::new(first_where.clone(), None), &unpack(&first)?, &unpack(&second)?)?,
    })
}

fn case(arguments: &[Expression], scope: &Scope) -> Outcome<ArrayRef> {
    let mut undecided = BooleanBuffer::new_set(scope.rows);
    let mut branches = Vec::new();
    for pair in arguments.chunks(2) {
        let taken = match pair {
            [condition, _] => &holds(condition.plain(&scope.branch(&undecided))?.as_boolean()) & &undecided,
            _ => undecided.clone(),
        };
        undecided = &undecided & &!&taken;
        branches.push((taken, &pair[pair.len() - 1]));
    }
    // Most cases only guard a rebuilt struct against NULL, which takes a mask and no copy.
    let mut result: Option<(ArrayRef, BooleanBuffer)> = None;
    for (taken, value) in branches.iter().filter(|(_, value)| !value.is_null_literal()) {
        let value = value.evaluate(&scope.branch(taken))?;
        result = Some(match result {
            Some((earlier, filled)) => (choose(taken, value, earlier)?, &filled | taken),
            None => (value, taken.clone()),
        });
    }
    match result {
        Some((values, filled)) => only_where(&values, &filled),
        None => Ok(new_null_array(arguments[1].evaluate(scope)?.data_type(), scope.rows)),
    }
}

fn coalesce(arguments: &[Expression], scope: &Scope) -> Outcome<ArrayRef> {
    let mut result = arguments[0].evaluate(scope)?;
    for argument in &arguments[1..] {
        let missing = is_null(&result)?.into_parts().0;
        if missing.count_set_bits() == 0 {
            break;
        }
        result = choose(&missing, argument.evaluate(&scope.branch(&missing))?, result)?;
    }
    Ok(result)
}

fn compare(comparison: Comparison, left: &ArrayRef, right: &ArrayRef) -> Outcome<BooleanArray> {
    let kernel = match comparison {
        Comparison::Equal => cmp::eq,
        Comparison::NullSafeEqual => cmp::not_distinct,
        Comparison::Less => cmp::lt,
        Comparison::LessOrEqual => cmp::lt_eq,
        Comparison::Greater => cmp::gt,
        Comparison::GreaterOrEqual => cmp::gt_eq,
    };
    Ok(kernel(&sort::comparable(&unpack(left)?)?, &sort::comparable(&unpack(right)?)?)?)
}

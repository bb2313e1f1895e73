//! Decides which of Spark's expressions the engine runs. `docs/nested.md` has the same list for users.

use std::sync::Arc;

use arrow::array::{ArrayRef, BinaryArray, BooleanArray, Float32Array, Float64Array, new_empty_array, new_null_array};
use arrow::buffer::OffsetBuffer;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::numbers::{self, Mode, Operator};
use super::strings::{Edit, Place};
use crate::schema::{DataType, Schema, list_of};

/// A node of a Catalyst expression, as `Describe.scala` writes it.
#[derive(Serialize, Deserialize)]
pub struct SparkExpression {
    /// The name of its class.
    name: String,
    /// Spark's JSON. Null for a nested type, except in a literal.
    #[serde(default)]
    data_type: Value,
    #[serde(default)]
    children: Vec<SparkExpression>,
    /// What else the class holds: a position, a variable's id, a value or a mode.
    #[serde(default)]
    detail: Value,
}

#[derive(Clone, Copy)]
pub enum Comparison {
    Equal,
    NullSafeEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Each {
    Transform,
    Filter,
    TransformKeys,
    TransformValues,
}

pub enum Operation {
    /// A column of the input, or an argument of a lambda.
    Variable(usize),
    /// An array of one value.
    Literal(ArrayRef),
    Member(usize),
    MemberOfElements(usize),
    Struct,
    Array,
    /// Of a container and a lambda's body, whose variables have this level.
    Each {
        kind: Each,
        level: u32,
        wants_index: bool,
    },
    Flatten,
    Sort {
        ascending: bool,
    },
    Size {
        null_is_minus_one: bool,
    },
    Total {
        average: bool,
        element: DataType,
        result: DataType,
    },
    IsNull,
    IsNotNull,
    Not,
    And,
    Or,
    /// Conditions and their values in turn, and then the value for when none holds, if there is one.
    Case,
    Coalesce,
    Compare(Comparison),
    In,
    Arithmetic(Operator, Mode),
    DecimalArithmetic {
        operator: Operator,
        scales: [i8; 2],
        result: DataType,
    },
    Negate {
        only_negatives: bool,
        mode: Mode,
    },
    Cast {
        from: DataType,
        to: DataType,
        mode: Mode,
    },
    Text(Edit),
    Search(Place),
    Length,
    Substring,
    Concat,
    Replace,
}

pub struct Expression {
    pub operation: Operation,
    pub arguments: Vec<Expression>,
    /// A bit for each level whose variables it reads: 0 is the row, and each enclosing lambda adds one.
    pub levels: u64,
}

type Reason = String;

fn parse_type(json: &Value) -> Option<DataType> {
    let schema = Schema::try_from(json!({"fields": [{"name": "", "type": json}]})).ok()?;
    schema.fields.into_iter().next().map(|field| field.data_type)
}

impl SparkExpression {
    fn typed(&self) -> Option<DataType> {
        parse_type(&self.data_type)
    }

    fn position(&self) -> Option<usize> {
        self.detail.as_u64().map(|position| position as usize)
    }

    fn mode(&self) -> Option<Mode> {
        match self.detail.as_str()? {
            "LEGACY" => Some(Mode::Legacy),
            "ANSI" => Some(Mode::Ansi),
            "TRY" => Some(Mode::Try),
            _ => None,
        }
    }

    fn refusal(&self) -> Reason {
        let name = |node: &Self| node.typed().map_or("a nested type".into(), |data_type| data_type.to_string());
        let inputs: Vec<_> = self.children.iter().map(name).collect();
        match self.name.as_str() {
            "Cast" => format!("Cast from {} to {} is not supported", inputs.concat(), name(self)),
            other if inputs.is_empty() => format!("{other} is not supported"),
            other => format!("{other} of {} is not supported", inputs.join(" and ")),
        }
    }

    fn literal(&self) -> Option<ArrayRef> {
        let data_type = self.typed()?;
        let number = || self.detail.as_str()?.parse::<i128>().ok();
        Some(match &data_type {
            _ if self.detail.is_null() => new_null_array(&data_type.physical(), 1),
            DataType::Boolean => Arc::new(BooleanArray::from(vec![self.detail.as_bool()?])),
            DataType::Float => Arc::new(Float32Array::from(vec![f32::from_bits(number()? as u32)])),
            DataType::Double => Arc::new(Float64Array::from(vec![f64::from_bits(number()? as u64)])),
            DataType::String | DataType::Binary => {
                let bytes = self.detail.as_array()?.iter().map(|byte| byte.as_i64().map(|byte| byte as u8));
                Arc::new(BinaryArray::from_iter_values([bytes.collect::<Option<Vec<_>>>()?]))
            }
            DataType::Array(element) if self.detail == json!([]) => {
                list_of(OffsetBuffer::new_zeroed(1), new_empty_array(&element.data_type.physical()), None).ok()?
            }
            nested if nested.is_nested() => return None,
            _ => numbers::integers(vec![number()?], None, &data_type),
        })
    }

    /// What the node does with its children, if the engine matches Spark for their types.
    fn operation(&self) -> Option<Operation> {
        use Operation::*;
        let input = |position: usize| self.children.get(position)?.typed();
        let all_are = |wanted: &DataType| (0..self.children.len()).all(|i| input(i).as_ref() == Some(wanted));
        let comparable = || input(0).filter(|first| !first.is_nested() && *first != DataType::Void && all_are(first));
        let compare = |comparison| comparable().map(|_| Compare(comparison));
        let on_strings =
            |count: usize, operation| (self.children.len() == count && all_are(&DataType::String)).then_some(operation);
        let is_plain_number = |data_type: &DataType| data_type.is_integer() || data_type.is_float();
        let arithmetic = |operator| match (input(0)?, input(1)?, self.typed()?) {
            (DataType::Decimal { scale: left, .. }, DataType::Decimal { scale: right, .. }, result) => {
                let is_exact = !matches!(operator, Operator::Divide | Operator::Remainder);
                is_exact.then_some(DecimalArithmetic { operator, scales: [left, right], result })
            }
            (.., result) => {
                (is_plain_number(&result) && all_are(&result)).then_some(Arithmetic(operator, self.mode()?))
            }
        };
        let negate = |only_negatives| {
            input(0).filter(numbers::is_number).and(Some(Negate { only_negatives, mode: self.mode()? }))
        };
        match self.name.as_str() {
            "BoundReference" => self.position().map(Variable),
            "Literal" => self.literal().map(Literal),
            "GetStructField" => self.position().map(Member),
            "GetArrayStructFields" => self.position().map(MemberOfElements),
            "MapKeys" => Some(MemberOfElements(0)),
            "MapValues" => Some(MemberOfElements(1)),
            "CreateNamedStruct" => Some(Struct),
            "CreateArray" => (!self.children.is_empty()).then_some(Array),
            "Flatten" => Some(Flatten),
            "SortArray" => self.detail.as_bool().map(|ascending| Sort { ascending }),
            "Size" => self.detail.as_bool().map(|null_is_minus_one| Size { null_is_minus_one }),
            "ArrayTotal" => {
                let element = parse_type(&self.detail["element"])?;
                let average = self.detail["average"].as_bool()?;
                numbers::is_number(&element).then_some(Total { average, element, result: self.typed()? })
            }
            "IsNull" => Some(IsNull),
            "IsNotNull" => Some(IsNotNull),
            "Not" => Some(Not),
            "And" => Some(And),
            "Or" => Some(Or),
            "If" | "CaseWhen" => Some(Case),
            "Coalesce" => Some(Coalesce),
            "EqualTo" => compare(Comparison::Equal),
            "EqualNullSafe" => compare(Comparison::NullSafeEqual),
            "LessThan" => compare(Comparison::Less),
            "LessThanOrEqual" => compare(Comparison::LessOrEqual),
            "GreaterThan" => compare(Comparison::Greater),
            "GreaterThanOrEqual" => compare(Comparison::GreaterOrEqual),
            "In" => comparable().filter(|_| self.children.len() > 1).map(|_| In),
            "Add" => arithmetic(Operator::Add),
            "Subtract" => arithmetic(Operator::Subtract),
            "Multiply" => arithmetic(Operator::Multiply),
            "Divide" => arithmetic(Operator::Divide),
            "Remainder" => arithmetic(Operator::Remainder),
            "UnaryMinus" => negate(false),
            "Abs" => negate(true),
            "Cast" => {
                let (from, to) = (input(0)?, self.typed()?);
                numbers::can_cast(&from, &to).then_some(Cast { from, to, mode: self.mode()? })
            }
            "Upper" => on_strings(1, Text(Edit::Upper)),
            "Lower" => on_strings(1, Text(Edit::Lower)),
            "StringTrim" => on_strings(1, Text(Edit::Trim)),
            "StringTrimLeft" => on_strings(1, Text(Edit::TrimLeft)),
            "StringTrimRight" => on_strings(1, Text(Edit::TrimRight)),
            "StartsWith" => on_strings(2, Search(Place::Start)),
            "EndsWith" => on_strings(2, Search(Place::End)),
            "Contains" => on_strings(2, Search(Place::Anywhere)),
            "Length" => on_strings(1, Length),
            "StringReplace" => on_strings(3, Replace),
            "Concat" => on_strings(self.children.len().max(1), Concat),
            "Substring" => (input(0)? == DataType::String).then_some(Substring),
            _ => None,
        }
    }
}

impl Expression {
    pub fn compile(node: &SparkExpression) -> Result<Self, Reason> {
        Self::within(node, &mut Vec::new())
    }

    pub fn works_on_text(&self) -> bool {
        use Operation::*;
        matches!(self.operation, Text(_) | Search(_) | Length | Substring | Concat | Replace)
            || self.arguments.iter().any(Self::works_on_text)
    }

    /// `lambdas` holds the ids of the variables of each enclosing lambda.
    fn within<'a>(node: &'a SparkExpression, lambdas: &mut Vec<&'a [Value]>) -> Result<Self, Reason> {
        let kind = match (node.name.as_str(), &node.children[..]) {
            ("Unsupported", _) => return Err(node.detail.as_str().unwrap_or_default().to_string()),
            // A map is already a list of its entries.
            ("MapEntries", [map]) => return Self::within(map, lambdas),
            ("NamedLambdaVariable", _) => {
                let slot = |ids: &&[Value]| ids.iter().position(|id| *id == node.detail);
                let found = lambdas.iter().enumerate().rev().find_map(|(depth, ids)| Some((depth, slot(ids)?)));
                let (depth, slot) = found.ok_or_else(|| node.refusal())?;
                return Ok(Self { operation: Operation::Variable(slot), arguments: Vec::new(), levels: 2 << depth });
            }
            ("ArrayTransform", _) => Each::Transform,
            ("ArrayFilter", _) => Each::Filter,
            ("TransformKeys", _) => Each::TransformKeys,
            ("TransformValues", _) => Each::TransformValues,
            _ => {
                let operation = node.operation().ok_or_else(|| node.refusal())?;
                let arguments: Vec<_> =
                    node.children.iter().map(|child| Self::within(child, lambdas)).collect::<Result<_, _>>()?;
                let own = u64::from(matches!(operation, Operation::Variable(_)));
                return Ok(Self { levels: arguments.iter().fold(own, |all, a| all | a.levels), operation, arguments });
            }
        };
        let level = lambdas.len() as u32 + 1;
        let ([container, body], Some(ids), true) = (&node.children[..], node.detail.as_array(), level < u64::BITS)
        else {
            return Err(node.refusal());
        };
        // Spark normalises float keys in some versions only.
        if kind == Each::TransformKeys && body.typed().is_none_or(|key| key.is_float() || key.is_nested()) {
            return Err("Changing a map's keys is only supported for strings, whole numbers, decimals and times".into());
        }
        let container = Self::within(container, lambdas)?;
        lambdas.push(ids);
        let body = Self::within(body, lambdas)?;
        lambdas.pop();
        Ok(Self {
            operation: Operation::Each { kind, level, wants_index: ids.len() > 1 },
            levels: container.levels | body.levels & !(1 << level),
            arguments: vec![container, body],
        })
    }
}

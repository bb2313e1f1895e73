//! What a diff report says. Serialised, this is the JSON report; the text and HTML reports are views of it.

use serde::{Deserialize, Serialize};

/// Raised when a stored report would no longer parse as [`Report`]; older versions then need a migration.
pub const FORMAT_VERSION: u32 = 1;

/// Stands in for every value of a masked field.
pub const MASK: &str = "***";

/// A value as text, or `None` for NULL.
pub type Text = Option<String>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub format_version: u32,
    pub left_alias: String,
    pub right_alias: String,
    pub is_ok: bool,
    pub same_schema: bool,
    pub same_data: bool,
    /// Empty when the tables were compared without a key.
    pub join_cols: Vec<String>,
    pub key_inferred: bool,
    /// The options that loosened the comparison, such as `abs_tol=0.01 on price`.
    pub options: Vec<String>,
    /// Most telling first.
    pub findings: Vec<Finding>,
    pub schema: SchemaDiff,
    /// Rows first, then each keyed array.
    pub levels: Vec<Level>,
    /// Every compared field, in the left side's order.
    pub fields: Vec<FieldReport>,
    /// The names of the compared top-level columns, which label the values of each sample row.
    pub columns: Vec<String>,
    pub samples: Vec<SampleRow>,
}

/// A short, true statement about where or how the tables differ.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub category: Category,
    /// The pattern's name, such as `offset` or `case_only`.
    pub kind: String,
    /// The path it is about, if it is about one field.
    pub field: Option<String>,
    /// The sentence, with its counts. Field names stand between backticks.
    pub text: String,
    /// The statement holds for `count` of `total` rows or values.
    pub count: u64,
    pub total: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Category {
    Key,
    Schema,
    Where,
    How,
    /// No pattern was found: the largest and commonest change.
    Summary,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SchemaDiff {
    /// The left side's number of top-level columns.
    pub nb_cols: usize,
    /// A unified diff of `path TYPE` lines, or just the lines when the schemas are the same.
    pub diff_str: String,
    /// The fields of both sides, merged in the left side's order.
    pub fields: Vec<SchemaField>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SchemaField {
    pub path: String,
    pub left_type: Option<String>,
    pub right_type: Option<String>,
    pub change: SchemaChange,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SchemaChange {
    Unchanged,
    /// In another position among its siblings.
    Moved,
    /// Of another type, and compared by value.
    Retyped,
    /// Of types that cannot be compared, and left out of the counts.
    Incomparable,
    /// Only on the right, and left out of the counts.
    Added,
    /// Only on the left, and left out of the counts.
    Removed,
}

/// The counts of rows (path `""`), or of the elements of a keyed array (such as `items!`).
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Level {
    pub path: String,
    pub total: u64,
    pub no_change: u64,
    pub changed: u64,
    pub in_left: u64,
    pub in_right: u64,
    pub only_in_left: u64,
    pub only_in_right: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FieldReport {
    pub path: String,
    /// The path of the [`Level`] that the field belongs to.
    pub level: String,
    pub data_type: String,
    pub is_key: bool,
    /// Its values read [`MASK`] everywhere in the report.
    pub masked: bool,
    /// Paired rows that differ here.
    pub changed: u64,
    /// Paired rows that differ here only within the tolerance.
    pub tolerated: u64,
    /// Each list holds the most frequent entries, commonest first.
    pub changes: Vec<FrequentChange>,
    pub only_in_left: Vec<FrequentValue>,
    pub only_in_right: Vec<FrequentValue>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FrequentChange {
    pub left: Text,
    pub right: Text,
    /// `added` and `removed` are array elements and map entries that one side lacks.
    pub kind: ChangeKind,
    pub count: u64,
    /// The position in [`Report::samples`] of a row that shows it.
    pub sample: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    Changed,
    Added,
    Removed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FrequentValue {
    pub value: Text,
    pub count: u64,
    pub sample: Option<usize>,
}

/// A whole row that differs. A one-sided row has no values for the other side.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SampleRow {
    /// The row's key, such as `id = 7`; empty without a key.
    pub key: String,
    /// One value for each of [`Report::columns`].
    pub left: Option<Vec<Text>>,
    pub right: Option<Vec<Text>>,
    /// The positions of the columns that differ.
    pub changed: Vec<usize>,
}

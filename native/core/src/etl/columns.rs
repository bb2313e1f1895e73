//! The columns that a command names, and SQL for their values.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::syntax::{Command, Word};
use crate::csv::failure;
use crate::path::{Path, fold_name};
use crate::schema::{DataType, Field, Schema};
use crate::{Error, Result};

/// Not a [`Schema`], since the verbs pass along columns of every type.
#[derive(Serialize, Deserialize)]
pub struct Table {
    pub names: Vec<String>,
    /// Spark's `typeName` of each column.
    types: Vec<String>,
    case_sensitive: bool,
    /// SQL knows the columns by their own names.
    #[serde(skip)]
    pub keeps_names: bool,
    #[serde(skip)]
    positions: OnceCell<HashMap<String, Vec<usize>>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Text,
    Number,
    Time,
    Boolean,
    Other,
}

#[derive(Clone, Copy)]
pub struct Column<'a> {
    pub position: usize,
    pub name: &'a str,
    pub type_name: &'a str,
    /// Where the command names it.
    pub at: usize,
    keeps_name: bool,
}

impl Table {
    pub fn fold(&self, name: &str) -> String {
        fold_name(name, self.case_sensitive)
    }

    /// The positions of the columns of a name.
    pub fn named(&self, name: &str) -> &[usize] {
        let positions = self.positions.get_or_init(|| {
            let mut positions: HashMap<_, Vec<_>> = HashMap::new();
            for (position, name) in self.names.iter().enumerate() {
                positions.entry(self.fold(name)).or_default().push(position);
            }
            positions
        });
        positions.get(&self.fold(name)).map_or(&[], Vec::as_slice)
    }

    /// `place` names the table in errors.
    pub fn find_in(&self, place: &str, command: &Command, word: &Word) -> Result<Column<'_>> {
        if let [position] = *self.named(&word.text) {
            return Ok(Column {
                position,
                name: &self.names[position],
                type_name: &self.types[position],
                at: word.at,
                keeps_name: self.keeps_names,
            });
        }
        // Paths have the words for an unknown and an ambiguous name.
        let schema = Schema::new(self.names.iter().map(|name| Field::new(name, DataType::Void)));
        let path = Path::default().member(&word.text).to_string();
        let problem = Path::resolve(&path, &schema, self.case_sensitive, place).err();
        Err(Error::Analysis(
            command.pointing(word.at, problem.ok_or_else(|| Error::internal("a name has two meanings"))?),
        ))
    }

    pub fn find(&self, command: &Command, word: &Word) -> Result<Column<'_>> {
        self.find_in("the table", command, word)
    }

    pub fn column(&self, command: &mut Command) -> Result<Column<'_>> {
        let word = command.name("a column")?;
        self.find(command, &word)
    }

    /// One or more columns, none of them twice.
    pub fn columns(&self, command: &mut Command) -> Result<Vec<Column<'_>>> {
        let words = command.names()?;
        self.find_each(command, &words)
    }

    pub fn find_each(&self, command: &Command, words: &[Word]) -> Result<Vec<Column<'_>>> {
        let mut seen = HashSet::new();
        let find = |word: &Word| match self.find(command, word)? {
            column if seen.insert(column.position) => Ok(column),
            column => Err(command.error(word.at, format_args!("`{}` is named twice", column.name))),
        };
        words.iter().map(find).collect()
    }

    /// The positions of the columns that are not among `columns`.
    pub fn others(&self, columns: &[Column]) -> Vec<usize> {
        let taken: HashSet<_> = columns.iter().map(|column| column.position).collect();
        (0..self.names.len()).filter(|position| !taken.contains(position)).collect()
    }
}

impl Column<'_> {
    pub fn sql(&self) -> String {
        if self.keeps_name { format!("`{}`", self.name) } else { format!("c{}", self.position) }
    }

    pub fn is_integer(&self) -> bool {
        matches!(self.type_name, "byte" | "short" | "integer" | "long")
    }

    pub fn kind(&self) -> Kind {
        match self.type_name {
            "string" | "char" | "varchar" | "void" => Kind::Text,
            "float" | "double" | "decimal" => Kind::Number,
            "date" | "timestamp" | "timestamp_ntz" => Kind::Time,
            "boolean" => Kind::Boolean,
            _ if self.is_integer() => Kind::Number,
            _ => Kind::Other,
        }
    }

    pub fn unfit(&self, command: &Command, reason: &str) -> Error {
        let problem = format!("`{}` is of type {}, {reason}", self.name, self.type_name.to_uppercase());
        Error::Analysis(command.pointing(self.at, problem))
    }

    /// SQL for the value as a number. Blank text is NULL, and other text that is no number fails the job.
    pub fn number(&self, command: &Command) -> Result<String> {
        let value = self.sql();
        match self.kind() {
            Kind::Number => Ok(value),
            Kind::Text => {
                let advice = "\", which is not a number. firesteel.csv.read reads other spellings when given a schema";
                let refusal = failure(&format!("Column `{}` holds \"", self.name), &value, advice);
                // Spark's cast takes Java's suffixes, and would read the seat `12F` as 12.
                let text = format!("IF(right(rtrim({value}), 1) IN ('d', 'D', 'f', 'F'), NULL, {value})");
                Ok(format!("coalesce(try_cast({text} AS DOUBLE), IF(trim({value}) <> '', {refusal}, NULL))"))
            }
            _ => Err(self.unfit(command, "not a number")),
        }
    }
}

/// The SQL literal of a finite number, exact where a decimal can hold it.
pub fn number_literal(text: &str) -> Option<String> {
    let number = text.parse::<f64>().ok().filter(|number| number.is_finite())?;
    let is_exact = !text.contains(['e', 'E']) && text.bytes().filter(u8::is_ascii_digit).count() <= 38;
    // What Rust reads as a finite number holds only digits, signs, a point and an `e`.
    Some(if is_exact { format!("({text})") } else { format!("({number:e}D)") })
}

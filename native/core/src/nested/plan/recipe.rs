//! The expressions that a host turns into Columns, one function of Spark's for each kind.

use std::cell::Cell;
use std::collections::HashSet;

use serde::Serialize;
use serde_json::{Map, Value};

use super::shape;
use crate::path::{Path, Segment, fold_name};
use crate::schema::{DataType, Field, Schema};
use crate::{Error, Result};

#[derive(Clone, Serialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub enum Recipe {
    /// A column of the input, by its name in backticks.
    Column {
        quoted: String,
    },
    Variable {
        id: usize,
    },
    /// `body`, in which the variable `id` stands for `value`.
    Let {
        id: usize,
        value: Box<Recipe>,
        body: Box<Recipe>,
    },
    Member {
        of: Box<Recipe>,
        name: String,
    },
    /// A struct that is NULL unless `present` holds. If the user visited no member, it is `unvisited`, where given.
    Struct {
        members: Vec<Named>,
        present: Option<Box<Recipe>>,
        unvisited: Option<Box<Recipe>>,
    },
    /// `withField` and `dropFields`, with names in backticks. Spark's optimiser sees through these.
    Update {
        of: Box<Recipe>,
        set: Vec<(String, Recipe)>,
        drop: Vec<String>,
    },
    /// A higher-order function. If it is `optional` and the user visited nothing in `body`, it is `of`.
    Each {
        function: &'static str,
        of: Box<Recipe>,
        id: usize,
        body: Box<Recipe>,
        optional: bool,
    },
    Call {
        function: &'static str,
        arguments: Vec<Recipe>,
    },
    /// `to` is a type in SQL, or a schema whose only column has the type.
    Cast {
        of: Box<Recipe>,
        to: Value,
    },
    /// The user's value number `index`, given the enclosing elements, outermost first.
    Given {
        index: usize,
        elements: Vec<Recipe>,
    },
    /// What the user's function makes of a field, if anything. `route` leads to its type, child by child.
    Visit {
        of: Box<Recipe>,
        route: Vec<usize>,
    },
}

#[derive(Clone, Serialize)]
pub struct Named {
    pub name: String,
    pub value: Recipe,
    pub metadata: Map<String, Value>,
}

#[derive(Serialize)]
pub struct Projection {
    /// Names to give the input's columns first, because Spark cannot tell some of its own apart.
    pub rename_input: Option<Vec<String>>,
    pub columns: Vec<Named>,
    /// Whether these columns replace or follow the input's, or are all there is.
    pub keeps_others: bool,
}

pub fn backticks(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

impl Recipe {
    pub fn column(name: &str) -> Self {
        Self::Column { quoted: backticks(name) }
    }

    pub fn member(&self, name: &str) -> Self {
        Self::Member { of: Box::new(self.clone()), name: name.to_string() }
    }

    pub fn apply(self, function: &'static str) -> Self {
        Self::Call { function, arguments: vec![self] }
    }

    pub fn cast(self, to: Value) -> Self {
        Self::Cast { of: Box::new(self), to }
    }

    pub fn named(self, name: &str) -> Named {
        Named { name: name.to_string(), value: self, metadata: Map::new() }
    }

    /// Under the name and metadata of the field that it continues.
    pub fn like(self, field: &Field) -> Named {
        // Spark's own entries describe the old type.
        let is_kept = |key: &str| !matches!(key, "__COLLATIONS" | "__CHAR_VARCHAR_TYPE_STRING");
        let metadata = field.metadata.iter().filter(|(key, _)| is_kept(key));
        Named {
            metadata: metadata.map(|(key, value)| (key.clone(), value.clone())).collect(),
            ..self.named(&field.name)
        }
    }
}

/// A struct whose members can each be read by name.
pub struct OpenStruct {
    id: usize,
    value: Recipe,
    nullable: bool,
    pub members: Vec<Recipe>,
    pub has_twins: bool,
}

impl OpenStruct {
    fn bind(self, body: Recipe) -> Recipe {
        Recipe::Let { id: self.id, value: Box::new(self.value), body: Box::new(body) }
    }

    /// A struct of other members, which is NULL where this one is.
    pub fn rebuild(self, members: Vec<Named>, unvisited: Option<Recipe>) -> Recipe {
        let present = self.nullable.then(|| Box::new(Recipe::Variable { id: self.id }.apply("isnotnull")));
        self.bind(Recipe::Struct { members, present, unvisited: unvisited.map(Box::new) })
    }

    /// The same struct with some members set, added or dropped.
    pub fn update(self, set: Vec<Named>, drop: &[&str]) -> Recipe {
        let of = Box::new(Recipe::Variable { id: self.id });
        let set = set.into_iter().map(|member| (backticks(&member.name), member.value)).collect();
        self.bind(Recipe::Update { of, set, drop: drop.iter().map(|name| backticks(name)).collect() })
    }
}

/// The schema being planned against.
pub struct Planner<'a> {
    pub schema: &'a Schema,
    pub case_sensitive: bool,
    variables: Cell<usize>,
}

impl<'a> Planner<'a> {
    pub fn new(schema: &'a Schema, case_sensitive: bool) -> Self {
        Self { schema, case_sensitive, variables: Cell::new(0) }
    }

    pub fn fold(&self, name: &str) -> String {
        fold_name(name, self.case_sensitive)
    }

    pub fn resolve(&self, text: &str) -> Result<(Path, &'a Field)> {
        Path::resolve(text, self.schema, self.case_sensitive, "the DataFrame")
    }

    /// The first name that Spark would take for an earlier one.
    pub fn repeated_name<'n>(&self, names: impl IntoIterator<Item = &'n str>) -> Option<&'n str> {
        let mut seen = HashSet::new();
        names.into_iter().find(|name| !seen.insert(self.fold(name)))
    }

    /// Names for `fields` that are all different, if theirs are not. Those that have no twin keep their own.
    fn distinct_names(&self, fields: &[Field]) -> Option<Vec<String>> {
        self.repeated_name(fields.iter().map(|field| field.name.as_str()))?;
        let mut seen = HashSet::new();
        let twins: HashSet<_> = fields.iter().map(|f| self.fold(&f.name)).filter(|n| !seen.insert(n.clone())).collect();
        let name = |(position, field): (usize, &Field)| match twins.contains(&self.fold(&field.name)) {
            true => format!("__firesteel_{position}"),
            false => field.name.clone(),
        };
        Some(fields.iter().enumerate().map(name).collect())
    }

    /// The input's columns, for use in [`Self::select`].
    pub fn columns(&self) -> Vec<Recipe> {
        match self.distinct_names(&self.schema.fields) {
            Some(names) => names.iter().map(|name| Recipe::column(name)).collect(),
            None => self.schema.fields.iter().map(|field| Recipe::column(&field.name)).collect(),
        }
    }

    pub fn select(&self, columns: Vec<Named>) -> Projection {
        Projection { rename_input: self.distinct_names(&self.schema.fields), columns, keeps_others: false }
    }

    /// The input with a new value for some of its columns.
    pub fn replace(&self, values: Vec<Option<Named>>) -> Projection {
        if self.distinct_names(&self.schema.fields).is_none() {
            return Projection {
                rename_input: None,
                columns: values.into_iter().flatten().collect(),
                keeps_others: true,
            };
        }
        let columns = values.into_iter().zip(self.columns()).zip(&self.schema.fields);
        self.select(
            columns.map(|((value, column), field)| value.unwrap_or_else(|| column.named(&field.name))).collect(),
        )
    }

    fn variable(&self) -> usize {
        self.variables.replace(self.variables.get() + 1)
    }

    /// `value`, which has these members, under names that are all different. The names come with it.
    pub fn readable(&self, value: Recipe, members: &[Field]) -> (Recipe, Option<Vec<String>>) {
        let Some(names) = self.distinct_names(members) else { return (value, None) };
        let renamed = members.iter().zip(&names).map(|(member, name)| shape::rename(member, name)).collect();
        (value.cast(shape::type_of(&Field::new("", DataType::Struct(renamed)))), Some(names))
    }

    pub fn open(&self, value: Recipe, field: &Field, members: &[Field]) -> OpenStruct {
        let id = self.variable();
        let (value, names) = self.readable(value, members);
        let name = |position: usize| names.as_ref().map_or(&members[position].name, |names| &names[position]);
        let members = (0..members.len()).map(|position| Recipe::Variable { id }.member(name(position))).collect();
        OpenStruct { id, value, nullable: field.nullable, members, has_twins: names.is_some() }
    }

    /// A variable for the part of an array or map that `segment` names, and what puts a new value in its place.
    pub fn each(&self, segment: &Segment, optional: bool) -> (Recipe, impl FnOnce(Recipe, Recipe) -> Recipe + use<>) {
        let id = self.variable();
        let function = match segment {
            Segment::Key => "transform_keys",
            Segment::Value => "transform_values",
            _ => "transform",
        };
        let close = move |of, body| Recipe::Each { function, of: Box::new(of), id, body: Box::new(body), optional };
        (Recipe::Variable { id }, close)
    }

    /// The elements of an array's arrays. Spark's own `flatten` would give NULL for all if one of them were NULL.
    pub fn concatenate(&self, arrays: Recipe) -> Recipe {
        let id = self.variable();
        let body = Box::new(Recipe::Variable { id }.apply("isnotnull"));
        Recipe::Each { function: "filter", of: Box::new(arrays), id, body, optional: false }.apply("flatten")
    }

    pub fn refuse_repeats<'n>(&self, names: impl IntoIterator<Item = &'n str>, parent: &Path) -> Result<()> {
        self.repeated_name(names).map_or(Ok(()), |name| {
            Err(Error::Analysis(format!("The result would have two fields called {}", parent.member(name).quoted())))
        })
    }
}

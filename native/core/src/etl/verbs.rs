//! The grammar and the steps of each verb.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::columns::{Column, Kind, Table, number_literal};
use super::syntax::{Command, Word};
use super::{Plan, Step, Verb, filter};
use crate::csv::failure;
use crate::job::sql_text;
use crate::{Error, Result};

/// Each adds a level to an expression, which Spark walks by recursion.
const MAX_OPERANDS: usize = 100;

#[derive(Serialize, Deserialize)]
pub struct Other {
    table: Table,
    /// The name and the keys that `build_keyvalue` gave it.
    keyed: Option<(String, Vec<String>)>,
}

pub(super) fn plan(verb: Verb, command: &mut Command, table: &Table, other: Option<&Other>) -> Result<Plan> {
    let keeping_columns = |step| Plan { steps: vec![step], names: table.names.clone(), ..Plan::default() };
    match verb {
        Verb::AddColumn => add_column(command, table),
        Verb::Filter => Ok(keeping_columns(Step::Where { condition: filter::condition(command, table)? })),
        Verb::FilterUnmatch => {
            let condition = format!("NOT (({}) <=> true)", filter::condition(command, table)?);
            Ok(keeping_columns(Step::Where { condition }))
        }
        Verb::Select | Verb::Distinct => {
            let mut plan = select(table, table.columns(command)?.iter().map(|column| column.position));
            plan.steps.extend((verb == Verb::Distinct).then_some(Step::Distinct));
            Ok(plan)
        }
        Verb::SelectUnmatch => match table.others(&table.columns(command)?) {
            kept if kept.is_empty() => Err(command.error(0, "This would leave no column")),
            kept => Ok(select(table, kept)),
        },
        Verb::Groupby => groupby(command, table),
        Verb::Orderby => orderby(command, table),
        Verb::BuildKeyvalue => {
            let keys = table.columns(command)?;
            command.expect("=>")?;
            let is_wrapped = command.take_prefix("table", |after| after.starts_with('('));
            let name = |command: &mut Command| command.name("a name for the table");
            let name = if is_wrapped { command.bracketed(name)? } else { name(command)? };
            Ok(Plan { keys: names_of(&keys), target: Some(name.text), ..Plan::default() })
        }
        Verb::CreateFolderLake => {
            let keys = table.columns(command)?;
            command.expect("=>")?;
            let folder = command.word("a folder", &[])?;
            lake(command, table, &keys, folder)
        }
        Verb::JoinKeyvalue | Verb::Jointable => {
            let other = other.ok_or_else(|| Error::internal("a join needs two tables"))?;
            join(command, table, other, verb == Verb::JoinKeyvalue)
        }
    }
}

fn names_of(columns: &[Column]) -> Vec<String> {
    columns.iter().map(|column| column.name.to_string()).collect()
}

fn select(table: &Table, positions: impl IntoIterator<Item = usize>) -> Plan {
    let (columns, names) = positions.into_iter().map(|at| (format!("c{at}"), table.names[at].clone())).unzip();
    Plan { steps: vec![Step::Select { columns }], names, ..Plan::default() }
}

fn add_column(command: &mut Command, table: &Table) -> Result<Plan> {
    let words = command.names()?;
    let arrow = command.at();
    command.expect("=>")?;
    let operator = command.keyword(&[("add", '+'), ("subtract", '-'), ("multiply", '*'), ("divide", '/')])?;
    let name = command.bracketed(|command| command.name("a name for the new column"))?;
    if !(2..=MAX_OPERANDS).contains(&words.len()) {
        return Err(command.error(arrow, format_args!("Expected 2 to {MAX_OPERANDS} columns or numbers before this")));
    }
    let operand = |word: &Word| match number_literal(&word.text) {
        Some(number) if !word.is_quoted && table.named(&word.text).is_empty() => Ok(number),
        _ => match table.find(command, word)? {
            // Without ANSI mode, the product of two INTs would wrap around.
            column if column.is_integer() => Ok(format!("bigint({})", column.sql())),
            column => column.number(command),
        },
    };
    let value = words[1..].iter().try_fold(operand(&words[0])?, |left, word| {
        let right = operand(word)?;
        Ok::<_, Error>(if operator == '/' {
            format!("{left} / nullif({right}, 0)")
        } else {
            format!("{left} {operator} {right}")
        })
    })?;
    let mut columns: Vec<_> = (0..table.names.len()).map(|position| format!("c{position}")).collect();
    let mut names = table.names.clone();
    if table.named(&name.text).is_empty() {
        columns.push(value);
        names.push(name.text);
    } else {
        columns[table.find(command, &name)?.position] = value;
    }
    Ok(Plan { steps: vec![Step::Select { columns }], names, ..Plan::default() })
}

fn groupby(command: &mut Command, table: &Table) -> Result<Plan> {
    let keys = if command.is_at("=>") { Vec::new() } else { table.columns(command)? };
    command.expect("=>")?;
    let mut names = names_of(&keys);
    let mut taken: HashSet<_> = names.iter().map(|name| table.fold(name)).collect();
    let aggregates = command.clauses(|command| {
        let at = command.at();
        let function =
            command.keyword(&[("count", "Count"), ("sum", "Sum"), ("avg", "Avg"), ("min", "Min"), ("max", "Max")])?;
        let column = match function {
            "Count" => command.optional_argument("a column")?.map(|word| table.find(command, &word)).transpose()?,
            _ => Some(command.bracketed(|command| table.column(command))?),
        };
        let argument = match (function, column) {
            (_, None) => "*".into(),
            ("Count", Some(column)) => column.sql(),
            ("Min" | "Max", Some(column)) if matches!(column.kind(), Kind::Time | Kind::Boolean) => column.sql(),
            (_, Some(column)) => column.number(command)?,
        };
        let name = column.map_or(function.into(), |column| format!("{function}_{}", column.name));
        if !taken.insert(table.fold(&name)) {
            return Err(command.error(at, format_args!("The result would have two columns named `{name}`")));
        }
        names.push(name);
        Ok(format!("{function}({argument})"))
    })?;
    let keys = keys.iter().map(Column::sql).collect();
    Ok(Plan { steps: vec![Step::Group { keys, aggregates }], names, ..Plan::default() })
}

fn orderby(command: &mut Command, table: &Table) -> Result<Plan> {
    let orders = [("A", (false, false)), ("D", (false, true)), ("floatA", (true, false)), ("floatD", (true, true))];
    let mut keys = command.clauses(|command| {
        let column = table.column(command)?;
        let (as_number, descends) = match command.is_at("(") {
            true => command.bracketed(|command| command.keyword(&orders))?,
            false => (false, false),
        };
        Ok((if as_number { column.number(command)? } else { column.sql() }, descends))
    })?;
    let mut plan = Plan::default();
    if command.take("=>") {
        command.keyword(&[("create_folder_lake", ())])?;
        let mut words = command.bracketed(Command::names)?;
        let folder = words.pop().filter(|_| !words.is_empty());
        let folder = folder.ok_or_else(|| command.error(command.at() - 1, "Expected a column and then a folder"))?;
        let columns = table.find_each(command, &words)?;
        plan = lake(command, table, &columns, folder)?;
        // Spark's writer keeps the order of rows only if they are sorted by their folders first.
        keys.splice(0..0, columns.iter().map(|column| (column.sql(), false)));
    }
    Ok(Plan { steps: vec![Step::Sort { keys }], names: table.names.clone(), ..plan })
}

fn lake(command: &Command, table: &Table, keys: &[Column], folder: Word) -> Result<Plan> {
    if let Some(key) = keys.iter().find(|key| key.kind() == Kind::Other) {
        return Err(key.unfit(command, "which cannot name a folder"));
    }
    if table.others(keys).is_empty() {
        return Err(command.error(keys[0].at, "This would leave no column for the files"));
    }
    Ok(Plan { keys: names_of(keys), target: Some(folder.text), names: table.names.clone(), ..Plan::default() })
}

fn join(command: &mut Command, table: &Table, other: &Other, is_lookup: bool) -> Result<Plan> {
    let keys = table.columns(command)?;
    command.expect("=>")?;
    let how = command.keyword(&[("inner", "inner"), ("all_match", "left"), ("left", "left")])?;
    let given = command.optional_argument("the other table's name")?;
    let (name, key_names) = match (&other.keyed, given) {
        (Some((name, _)), Some(given)) if name.to_lowercase() != given.text.to_lowercase() => {
            return Err(command.error(given.at, format_args!("The table was built under the name {name}")));
        }
        (Some(keyed), _) => keyed.clone(),
        (None, given) => (given.map_or("other".into(), |word| word.text), names_of(&keys)),
    };
    if key_names.len() != keys.len() {
        return Err(command.error(keys[0].at, format_args!("Expected a column for each of {}", key_names.join(", "))));
    }
    let partner = |(key, text): (&Column, String)| {
        let found = other.table.find_in("the other table", command, &Word { text, is_quoted: true, at: key.at })?;
        // Spark would cast one side, so that 007 matched 7 or the job failed, as its settings say.
        match found.kind() == key.kind() {
            true => Ok(found),
            false => Err(key.unfit(
                command,
                &format!("but `{}` of the other table is {}", found.name, found.type_name.to_uppercase()),
            )),
        }
    };
    let partners = keys.iter().zip(key_names).map(partner).collect::<Result<Vec<_>>>()?;
    let values = other.table.others(&partners);

    let mut names = table.names.clone();
    let mut taken: HashSet<_> = names.iter().map(|name| table.fold(name)).collect();
    for position in &values {
        let mut unique = other.table.names[*position].clone();
        while !taken.insert(table.fold(&unique)) {
            unique = format!("{name}_{unique}");
        }
        names.push(unique);
    }
    let equal = |(key, partner): (&Column, &Column)| format!("{} = r{}", key.sql(), partner.position);
    let condition = keys.iter().zip(&partners).map(equal).collect::<Vec<_>>().join(" AND ");
    let steps = if is_lookup { one_row_each(&name, &partners, &values) } else { Vec::new() };
    let own = (0..table.names.len()).map(|position| format!("c{position}"));
    let columns = own.chain(values.iter().map(|position| format!("r{position}"))).collect();
    Ok(Plan { steps: vec![Step::Join { steps, condition, how }, Step::Select { columns }], names, ..Plan::default() })
}

/// Steps that fail on a key that repeats, where a lookup would multiply rows or choose between them.
fn one_row_each(name: &str, keys: &[Column], values: &[usize]) -> Vec<Step> {
    let keys: Vec<_> = keys.iter().map(|key| format!("r{}", key.position)).collect();
    let each = |sql: &dyn Fn(&String) -> String, between: &str| keys.iter().map(sql).collect::<Vec<_>>().join(between);
    let key = format!("concat_ws({}, {})", sql_text(", "), each(&|key| format!("string({key})"), ", "));
    let refusal = failure("The key (", &key, &format!(") repeats in {name}. Use distinct first, or jointable"));
    let firsts = values.iter().map(|position| format!("first(r{position}) AS r{position}"));
    vec![
        Step::Where { condition: each(&|key| format!("{key} IS NOT NULL"), " AND ") },
        Step::Group { keys: keys.clone(), aggregates: firsts.chain(["count(*) AS n".into()]).collect() },
        Step::Where { condition: format!("IF(n > 1, {refusal}, true)") },
    ]
}

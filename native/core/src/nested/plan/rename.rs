//! Renames. Structs are built anew, because Spark prunes and filters through that, and arrays and maps are cast.

use std::collections::HashMap;

use super::recipe::{Planner, Projection, Recipe};
use super::shape;
use crate::path::{Path, Segment};
use crate::schema::{DataType, Field};
use crate::{Error, Result};

type NewName<'a> = dyn Fn(&Path, &Field) -> Option<&'a String> + 'a;

pub fn by_path(planner: &Planner, names: &[(String, String)]) -> Result<Projection> {
    let fold = |path: &Path| path.folded(planner.case_sensitive);
    let mut fields_at = HashMap::new();
    for (path, _) in planner.schema.row_field().data_type.descendants(&Path::default()) {
        *fields_at.entry(fold(&path)).or_insert(0) += 1;
    }
    let is_unique =
        |path: &Path| (1..=path.segments().len()).all(|n| fields_at.get(&fold(&path.prefix(n))) == Some(&1));
    let mut by_path = HashMap::new();
    for (text, name) in names {
        let path = match text.parse::<Path>() {
            Ok(path) if is_unique(&path) => path,
            // Too slow for every path of a wide table, but it finds the words for what is wrong with this one.
            _ => planner.resolve(text)?.0,
        };
        path.require_member("renamed")?;
        if by_path.insert(fold(&path), name).is_some() {
            return Err(Error::Analysis(format!("{} is renamed twice", path.quoted())));
        }
    }
    rename(planner, &|path, _| by_path.get(&fold(path)).copied())
}

pub fn by_name(planner: &Planner, names: &HashMap<String, String>) -> Result<Projection> {
    rename(planner, &|_, field| names.get(&field.name))
}

fn rename(planner: &Planner, new_name: &NewName) -> Result<Projection> {
    let old = &planner.schema.fields;
    let new = members(planner, old, &Path::default(), new_name)?;
    let keeps_names = old.iter().zip(&new).all(|(old, new)| old.name == new.name);
    let columns = planner.columns().into_iter().zip(old.iter().zip(&new)).map(|(column, (old, new))| {
        match old.data_type == new.data_type {
            true => (!keeps_names).then(|| column.named(&new.name)),
            false => Some(convert(planner, column, old, new).like(new)),
        }
    });
    Ok(if keeps_names { planner.replace(columns.collect()) } else { planner.select(columns.flatten().collect()) })
}

/// A value of the `old` type as one of the `new`, which differs only in its names.
fn convert(planner: &Planner, value: Recipe, old: &Field, new: &Field) -> Recipe {
    match (&old.data_type, &new.data_type) {
        (before, after) if before == after => value,
        // Only a cast keeps a member NOT NULL inside a struct that can be NULL. Files have no such members.
        (DataType::Struct(before), DataType::Struct(after)) if before.iter().all(|member| member.nullable) => {
            let open = planner.open(value, old, before);
            let members = open.members.iter().zip(before.iter().zip(after));
            let members = members.map(|(value, (old, new))| convert(planner, value.clone(), old, new).like(new));
            let members = members.collect();
            open.rebuild(members, None)
        }
        _ => value.cast(shape::type_of(new)),
    }
}

fn members(planner: &Planner, fields: &[Field], parent: &Path, new_name: &NewName) -> Result<Vec<Field>> {
    let member = |field: &Field| {
        let path = parent.member(&field.name);
        let name = new_name(&path, field).unwrap_or(&field.name);
        Ok(shape::rename(&inside(planner, field, &path, new_name)?, name))
    };
    let renamed: Vec<_> = fields.iter().map(member).collect::<Result<_>>()?;
    if planner.repeated_name(fields.iter().map(|field| field.name.as_str())).is_none() {
        planner.refuse_repeats(renamed.iter().map(|field| field.name.as_str()), parent)?;
    }
    Ok(renamed)
}

fn inside(planner: &Planner, field: &Field, path: &Path, new_name: &NewName) -> Result<Field> {
    let part = |part, segment| inside(planner, part, &path.join(segment), new_name);
    let data_type = match &field.data_type {
        DataType::Struct(fields) => DataType::Struct(members(planner, fields, path, new_name)?),
        DataType::Array(element) => DataType::Array(Box::new(part(element, Segment::Element)?)),
        DataType::Map(entry) => {
            DataType::Map(Box::new([part(&entry[0], Segment::Key)?, part(&entry[1], Segment::Value)?]))
        }
        leaf => leaf.clone(),
    };
    Ok(Field { data_type, ..field.clone() })
}

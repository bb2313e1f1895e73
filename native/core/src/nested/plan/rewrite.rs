//! Changes that apply to every field of some kind, children first. What holds no such field is not rebuilt.

use serde::{Deserialize, Serialize};

use super::recipe::{Planner, Projection, Recipe};
use crate::path::Path;
use crate::schema::{DataType, Field};
use crate::{Error, Result};

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rewrite {
    /// The user's function decides, so the host finds out what is rebuilt.
    Visit,
    SortArrays,
    FlattenArrays,
    MapsToArrays,
}

/// Where a field is, for errors and for the host.
struct Place {
    path: Path,
    route: Vec<usize>,
}

impl Rewrite {
    pub fn plan(self, planner: &Planner) -> Result<Projection> {
        let row = Place { path: Path::default(), route: Vec::new() };
        let values = self.children(planner, &planner.schema.row_field(), &planner.columns(), &row)?;
        let columns = values.into_iter().zip(&planner.schema.fields);
        Ok(planner.replace(columns.map(|(value, field)| Some(value?.like(field))).collect()))
    }

    /// The new value of each child that has one.
    fn children(self, planner: &Planner, parent: &Field, old: &[Recipe], place: &Place) -> Result<Vec<Option<Recipe>>> {
        let children = parent.data_type.children().into_iter().zip(old).enumerate();
        let rewrite = children.map(|(position, ((segment, field), old))| {
            let place = Place { path: place.path.join(segment), route: [&place.route[..], &[position]].concat() };
            let inside = self.inside(planner, field, old, &place)?;
            let whole = self.whole(planner, field, inside.as_ref().unwrap_or(old), place)?;
            Ok(whole.or(inside))
        });
        rewrite.collect()
    }

    fn inside(self, planner: &Planner, field: &Field, old: &Recipe, place: &Place) -> Result<Option<Recipe>> {
        let optional = self == Self::Visit;
        if let DataType::Struct(fields) = &field.data_type {
            let open = planner.open(old.clone(), field, fields);
            let new = self.children(planner, field, &open.members, place)?;
            if new.iter().all(Option::is_none) {
                return Ok(None);
            }
            let members = new.into_iter().zip(&open.members).zip(fields);
            let members = members.map(|((new, old), field)| new.unwrap_or_else(|| old.clone()).like(field)).collect();
            return Ok(Some(open.rebuild(members, optional.then(|| old.clone()))));
        }
        let segments = field.data_type.children().into_iter().map(|(segment, _)| segment);
        let (parts, closers): (Vec<_>, Vec<_>) = segments.map(|segment| planner.each(&segment, optional)).unzip();
        let mut container = None;
        for (new, close) in self.children(planner, field, &parts, place)?.into_iter().zip(closers) {
            if let Some(new) = new {
                container = Some(close(container.unwrap_or_else(|| old.clone()), new));
            }
        }
        Ok(container)
    }

    fn whole(self, planner: &Planner, field: &Field, value: &Recipe, place: Place) -> Result<Option<Recipe>> {
        Ok(match (self, &field.data_type) {
            (Self::Visit, _) => Some(Recipe::Visit { of: Box::new(value.clone()), route: place.route }),
            (Self::SortArrays, DataType::Array(_)) => {
                let inner = field.data_type.descendants(&place.path);
                if let Some((map, _)) = inner.iter().find(|(_, field)| matches!(field.data_type, DataType::Map(_))) {
                    return Err(Error::Analysis(format!(
                        "{} cannot be sorted, because {} is a map and maps have no order. Convert maps to arrays first",
                        place.path.quoted(),
                        map.quoted()
                    )));
                }
                Some(value.clone().apply("sort_array"))
            }
            (Self::FlattenArrays, DataType::Array(element)) if matches!(element.data_type, DataType::Array(_)) => {
                Some(if element.nullable { planner.concatenate(value.clone()) } else { value.clone().apply("flatten") })
            }
            (Self::MapsToArrays, DataType::Map(_)) => Some(value.clone().apply("map_entries")),
            _ => None,
        })
    }
}

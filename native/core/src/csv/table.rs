//! Rows as a text table, in panels of columns if they are too wide for a terminal.

use comfy_table::presets;
use serde::{Deserialize, Serialize};

use crate::report::spelling::{NULL, literal, visible};

const CELL_WIDTH: usize = 40;
const PANEL_WIDTH: usize = 120;
const GAP: u16 = 2;

#[derive(Serialize, Deserialize)]
pub struct Table {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Option<String>>>,
}

fn clip(text: String) -> String {
    match text.chars().count() > CELL_WIDTH {
        true => text.chars().take(CELL_WIDTH - 3).chain("...".chars()).collect(),
        false => text,
    }
}

impl Table {
    pub fn render(&self) -> String {
        let (mut panels, mut used): (Vec<Vec<Vec<String>>>, usize) = (Vec::new(), 0);
        for (position, name) in self.columns.iter().enumerate() {
            let cell = |row: &Vec<Option<String>>| match row.get(position).and_then(Option::as_deref) {
                None => NULL.into(),
                Some("") => String::new(),
                value => clip(literal(value)),
            };
            let mut column: Vec<_> = [clip(visible(name))].into_iter().chain(self.rows.iter().map(cell)).collect();
            let width = column.iter().map(|cell| cell.chars().count()).max().unwrap_or(0);
            column.insert(1, "-".repeat(width));
            used += width + usize::from(GAP);
            match panels.last_mut() {
                Some(panel) if used <= PANEL_WIDTH => panel.push(column),
                _ => {
                    panels.push(vec![column]);
                    used = width + usize::from(GAP);
                }
            }
        }
        panels.iter().map(|columns| panel(columns)).collect::<Vec<_>>().join("\n\n")
    }
}

fn panel(columns: &[Vec<String>]) -> String {
    let mut table = comfy_table::Table::new();
    table.load_style(presets::NOTHING);
    table.add_rows((0..columns[0].len()).map(|row| columns.iter().map(|column| &column[row]).collect::<Vec<_>>()));
    for column in table.column_iter_mut() {
        column.set_padding((0, GAP));
    }
    table.lines().map(|line| line.trim_end().to_owned()).collect::<Vec<_>>().join("\n")
}

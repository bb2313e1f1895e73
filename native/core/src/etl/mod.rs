//! The requests of the etl feature.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::job::Reply;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {}

impl Request {
    pub fn answer(self) -> Result<Reply> {
        match self {}
    }
}

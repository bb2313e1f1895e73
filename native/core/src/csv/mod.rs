//! The requests of the csv feature.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::job::Reply;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {}

impl Request {
    pub fn answer(self, _bytes: Vec<u8>) -> Result<Reply> {
        match self {}
    }
}

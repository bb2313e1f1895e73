//! The requests and stages of the nested feature.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::block::Block;
use crate::job::Reply;
use crate::stage::{Context, Stage};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {}

impl Request {
    pub fn answer(self, _blocks: &[Block]) -> Result<Reply> {
        match self {}
    }
}

#[derive(Serialize, Deserialize)]
pub enum StageSpec {}

impl StageSpec {
    pub fn open(self, _context: Context) -> Result<Box<dyn Stage>> {
        match self {}
    }
}

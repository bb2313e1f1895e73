//! The driver's one call into Rust: planning, the steps of a job, and rendering.

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::block::Block;
use crate::job::Reply;
use crate::report::Report;
use crate::{Error, Result, csv, cube, diff, etl, json, nested};

/// Every request, by feature: `{"diff": {"start": {…}}}`.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(clippy::large_enum_variant, reason = "there is one at a time")]
pub(crate) enum Request {
    Version,
    Csv(csv::Request),
    Cube(cube::Request),
    Diff(diff::Request),
    Etl(etl::Request),
    Nested(nested::Request),
    /// A JSON report in another form.
    Render {
        report: String,
        form: Form,
    },
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Form {
    Json,
    Text { show_examples: bool },
    Html { title: Option<String> },
    Notebook,
}

fn render(json: &str, form: Form) -> Result<String> {
    let report = Report::from_json(json).map_err(Error::Argument)?;
    match form {
        Form::Json => Ok(report.to_json()),
        Form::Text { show_examples } => Ok(report.to_text(show_examples)),
        Form::Html { title } => report.to_html(title.as_deref()).map_err(Error::Internal),
        Form::Notebook => report.to_notebook_html().map_err(Error::Internal),
    }
}

fn reply(request: &[u8], bytes: Vec<u8>) -> Result<Reply> {
    let blocks = |bytes: Vec<u8>| Block::split(bytes.into());
    match json::parse(request)? {
        Request::Version => Reply::value(env!("CARGO_PKG_VERSION")),
        Request::Csv(request) => request.answer(bytes),
        Request::Cube(request) => request.answer(&blocks(bytes)?),
        Request::Diff(request) => request.answer(&blocks(bytes)?),
        Request::Etl(request) => request.answer(),
        Request::Nested(request) => request.answer(&blocks(bytes)?),
        Request::Render { report, form } => Reply::value(render(&report, form)?),
    }
}

/// Answers a JSON request, given the blocks that the previous reply's steps collected. Errors are answers too.
pub fn answer(request: &[u8], blocks: Vec<u8>) -> Vec<u8> {
    reply(request, blocks).and_then(|reply| Ok(serde_json::to_vec(&reply)?)).unwrap_or_else(|error| refusal(&error))
}

/// The answer that makes a host raise `error`.
pub fn refusal(error: &Error) -> Vec<u8> {
    json!({"error": {"kind": error.kind(), "message": error.to_string()}}).to_string().into_bytes()
}

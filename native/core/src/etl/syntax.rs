//! Reads a command from left to right, and points at the spot where it goes wrong.

use std::fmt::Display;

use crate::{Error, Result};

/// Characters shown on each side of a mistake.
const CONTEXT: usize = 60;
const QUOTES: [char; 3] = ['"', '\'', '`'];
const NAME_ENDS: [&str; 4] = [",", "(", ")", "=>"];

/// A name or a value, without its quotes or the spaces around it.
pub struct Word {
    pub text: String,
    pub is_quoted: bool,
    /// Its offset in the command.
    pub at: usize,
}

pub struct Command<'a> {
    text: &'a str,
    /// What is not read yet. It never starts with white space.
    rest: &'a str,
}

impl<'a> Command<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, rest: text.trim_start() }
    }

    pub fn at(&self) -> usize {
        self.text.len() - self.rest.len()
    }

    /// The problem, then the command with a caret under an offset.
    pub fn pointing(&self, at: usize, problem: impl Display) -> String {
        let plain = |c: char| if c.is_control() { ' ' } else { c };
        let (before, after) = self.text.split_at(at);
        let skipped = before.chars().count().saturating_sub(CONTEXT);
        let line: String = before.chars().skip(skipped).chain(after.chars().take(CONTEXT)).map(plain).collect();
        format!("{problem}\n  {line}\n  {}^", " ".repeat(before.chars().count() - skipped))
    }

    pub fn error(&self, at: usize, problem: impl Display) -> Error {
        Error::Argument(self.pointing(at, problem))
    }

    fn advance(&mut self, bytes: usize) {
        self.rest = self.rest[bytes..].trim_start();
    }

    pub fn is_at(&self, symbol: &str) -> bool {
        self.rest.starts_with(symbol)
    }

    pub fn is_done(&self) -> bool {
        self.rest.is_empty()
    }

    pub fn take(&mut self, symbol: &str) -> bool {
        let is_there = self.is_at(symbol);
        if is_there {
            self.advance(symbol.len());
        }
        is_there
    }

    /// Takes a keyword in any case, if what follows it passes `test`.
    pub fn take_prefix(&mut self, keyword: &str, test: impl Fn(&str) -> bool) -> bool {
        let parts = self.rest.split_at_checked(keyword.len());
        let is_there =
            parts.is_some_and(|(word, after)| word.eq_ignore_ascii_case(keyword) && test(after.trim_start()));
        if is_there {
            self.advance(keyword.len());
        }
        is_there
    }

    pub fn expect(&mut self, symbol: &str) -> Result<()> {
        if self.take(symbol) { Ok(()) } else { Err(self.error(self.at(), format_args!("Expected {symbol}"))) }
    }

    pub fn finish(&self) -> Result<()> {
        let problem = "Expected the end of the command. A name with a comma or a bracket needs quotes";
        if self.is_done() { Ok(()) } else { Err(self.error(self.at(), problem)) }
    }

    /// Text in quotes, which are doubled inside it, or else the text up to one of `ends`.
    pub fn word(&mut self, what: &str, ends: &[&str]) -> Result<Word> {
        let at = self.at();
        let Some(quote) = self.rest.chars().next().filter(|first| QUOTES.contains(first)) else {
            let is_end = |offset: &usize| ends.iter().any(|end| self.rest[*offset..].starts_with(end));
            let length = self.rest.char_indices().map(|(offset, _)| offset).find(is_end).unwrap_or(self.rest.len());
            let text = self.rest[..length].trim_end().to_string();
            self.advance(length);
            return match text.is_empty() {
                true => Err(self.error(at, format_args!("Expected {what}"))),
                false => Ok(Word { text, is_quoted: false, at }),
            };
        };
        let (mut text, mut rest) = (String::new(), &self.rest[1..]);
        loop {
            let (part, after) = rest.split_once(quote).ok_or_else(|| self.error(at, "This quote is never closed"))?;
            text.push_str(part);
            let Some(after_doubled) = after.strip_prefix(quote) else {
                self.rest = after.trim_start();
                return Ok(Word { text, is_quoted: true, at });
            };
            text.push(quote);
            rest = after_doubled;
        }
    }

    pub fn name(&mut self, what: &str) -> Result<Word> {
        self.word(what, &NAME_ENDS)
    }

    /// One or more names, between commas.
    pub fn names(&mut self) -> Result<Vec<Word>> {
        let mut names = vec![self.name("a column")?];
        while self.take(",") {
            names.push(self.name("a column")?);
        }
        Ok(names)
    }

    /// One of some keywords, whatever its case and underscores.
    pub fn keyword<T: Copy>(&mut self, choices: &[(&str, T)]) -> Result<T> {
        let listed = choices.iter().map(|(keyword, _)| *keyword).collect::<Vec<_>>().join(", ");
        let what = if choices.len() == 1 { listed } else { format!("one of {listed}") };
        let plain = |text: &str| text.to_lowercase().replace(['_', ' '], "");
        let word = self.name(&what)?;
        let found = choices.iter().find(|(keyword, _)| plain(keyword) == plain(&word.text));
        found.map(|(_, choice)| *choice).ok_or_else(|| self.error(word.at, format_args!("Expected {what}")))
    }

    /// What `inside` reads between brackets.
    pub fn bracketed<T>(&mut self, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect("(")?;
        let found = inside(self)?;
        self.expect(")")?;
        Ok(found)
    }

    /// `()` or `(name)`.
    pub fn optional_argument(&mut self, what: &str) -> Result<Option<Word>> {
        self.bracketed(|command| (!command.is_at(")")).then(|| command.name(what)).transpose())
    }

    /// One or more clauses, up to the end or an arrow. Commas between them are optional.
    pub fn clauses<T>(&mut self, mut clause: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut clauses = vec![clause(self)?];
        while self.take(",") || !(self.is_done() || self.is_at("=>")) {
            clauses.push(clause(self)?);
        }
        Ok(clauses)
    }
}

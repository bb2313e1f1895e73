//! Pieces of a file as text, in the one encoding that the user named.

use encoding_rs::{DecoderResult, Encoding, UTF_16BE, UTF_16LE};

use crate::{Error, Result};

/// No byte below this is part of a longer character in any encoding. Quotes and line breaks are among them.
const FIRST_TRAIL_BYTE: u8 = 0x30;

pub fn encoding(label: Option<&str>) -> Result<&'static Encoding> {
    let label = label.unwrap_or("utf-8");
    // Python's spellings, such as `latin-1` and `utf_8_sig`, are near enough to the standard's labels.
    let plain = label.to_lowercase().replace('_', "-").replace("-sig", "");
    let found =
        [label, &plain, &plain.replace('-', "")].map(|name| Encoding::for_label_no_replacement(name.as_bytes()));
    found.into_iter().flatten().next().ok_or_else(|| {
        Error::Argument(format!("encoding is \"{label}\": use a name such as utf-8, windows-1252 or utf-16"))
    })
}

pub fn is_utf16(encoding: &'static Encoding) -> bool {
    encoding == UTF_16LE || encoding == UTF_16BE
}

pub struct Piece {
    pub text: String,
    offset: u64,
    encoding: &'static Encoding,
}

impl Piece {
    /// The start of a file, without its byte order mark.
    pub fn head(name: &str, bytes: &[u8], encoding: &'static Encoding, is_whole: bool) -> Result<Self> {
        let (marked, mark) = Encoding::for_bom(bytes).unwrap_or((encoding, 0));
        if marked != encoding {
            let (marked, given) = (marked.name(), encoding.name());
            return Err(Error::Argument(format!("{name} is {marked} text, not {given}: set encoding to {marked}")));
        }
        let is_control = |byte: &&u8| matches!(byte, 0..=8 | 14..=26) && **byte != 1;
        let start = &bytes[..bytes.len().min(4096)];
        if !is_utf16(encoding) && start.iter().filter(is_control).count() > 2 + start.len() / 20 {
            return Err(Error::Argument(format!(
                "{name} is a binary file (such as Parquet, a workbook or an archive) or UTF-16, not CSV in {}",
                encoding.name()
            )));
        }
        Self::decode(name, &bytes[mark..], mark as u64, encoding, is_whole)
    }

    /// Bytes from an even offset within a file, which may start and end inside a character.
    pub fn window(name: &str, bytes: &[u8], offset: u64, encoding: &'static Encoding) -> Result<Self> {
        let unit = if is_utf16(encoding) { 2 } else { 1 };
        let is_boundary = |unit: &[u8]| match *unit {
            [low, 0] if encoding == UTF_16LE => low < FIRST_TRAIL_BYTE,
            [0, low] if encoding == UTF_16BE => low < FIRST_TRAIL_BYTE,
            [byte] => byte < FIRST_TRAIL_BYTE,
            _ => false,
        };
        let start = bytes.chunks(unit).position(is_boundary).map_or(bytes.len(), |units| units * unit);
        Self::decode(name, &bytes[start..], offset + start as u64, encoding, false)
    }

    fn decode(name: &str, bytes: &[u8], offset: u64, encoding: &'static Encoding, is_last: bool) -> Result<Self> {
        let mut text = String::with_capacity(3 * bytes.len() + 16);
        let mut decoder = encoding.new_decoder_without_bom_handling();
        match decoder.decode_to_string_without_replacement(bytes, &mut text, is_last) {
            (DecoderResult::Malformed(length, after), read) => Err(Error::Argument(format!(
                "{name} is not {} text at byte {}: set encoding to the one it was saved in, often windows-1252",
                encoding.name(),
                offset + read.saturating_sub(usize::from(length + after)) as u64
            ))),
            _ => Ok(Self { text, offset, encoding }),
        }
    }

    /// Where a position in the text lies in the file.
    pub fn file_offset(&self, position: usize) -> u64 {
        let before = &self.text[..position];
        let length = match is_utf16(self.encoding) {
            true => 2 * before.encode_utf16().count(),
            false => self.encoding.encode(before).0.len(),
        };
        self.offset + length as u64
    }
}

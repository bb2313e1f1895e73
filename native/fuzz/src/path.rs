//! Any text is refused, or is a path that prints as text for the same path.

#![no_main]

use firesteel_core::Path;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(path) = text.parse::<Path>() {
        assert_eq!(path.to_string().parse::<Path>().ok(), Some(path));
    }
});

//! The hook's stderr. `eprintln!` would panic on a broken one, and a crashed hook fails open.

use std::fmt::Display;
use std::io::{self, Write};

pub(super) fn log(message: impl Display) {
    relay(&format!("hookproof-hook: {message}"));
}

/// Writes `text`, if there is any, as whole lines.
pub(super) fn relay(text: &str) {
    let text = text.trim_end();
    if !text.is_empty() {
        let _ = io::stderr().write_all(format!("{text}\n").as_bytes());
    }
}

/// The start of another program's text, short enough to put in a reason that the model reads.
pub(super) fn excerpt(text: &str) -> String {
    match text.char_indices().nth(200) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

//! Keeps the generated files in `docs/` current.

use std::path::{Path, PathBuf};

use crate::stored;

pub const BLESS: &str = "HOOKPROOF_BLESS=1 cargo test -p hookproof --lib is_current";

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

pub fn assert_current(file: &str, text: &str) {
    let path = repository().join(file);
    if std::env::var_os("HOOKPROOF_BLESS").is_some_and(|value| value == "1") {
        stored::write(&path, text).unwrap();
    }
    assert!(stored::read_text(&path).is_ok_and(|saved| saved == text), "{file} is out of date; run\n  {BLESS}");
}

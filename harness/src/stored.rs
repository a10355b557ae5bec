//! Reads and writes the files that users keep: bounded, versioned, and never half written.

use std::io::{Read, Write};
use std::path::Path;

use serde::de::DeserializeOwned;

use crate::error::{Context, Result, usage};
use crate::{format, limits};

pub fn read_bytes(path: &Path, limit: usize) -> Result<Vec<u8>> {
    let doing = format!("cannot read {}", path.display());
    let mut bytes = Vec::new();
    let file = std::fs::File::open(path).or_usage(&doing)?;
    file.take(limit as u64 + 1).read_to_end(&mut bytes).or_usage(&doing)?;
    if bytes.len() > limit {
        return Err(usage!("{doing}: it is larger than the limit of {} MiB", limit >> 20));
    }
    Ok(bytes)
}

/// Reads UTF-8, or UTF-16 behind its byte order mark, as Windows tools write it.
pub fn read_text(path: &Path) -> Result<String> {
    decode(read_bytes(path, limits::INPUT_FILE)?, path)
}

pub fn decode(bytes: Vec<u8>, path: &Path) -> Result<String> {
    let utf16 = |unit: fn([u8; 2]) -> u16| {
        let units: Vec<u16> = bytes[2..].as_chunks().0.iter().copied().map(unit).collect();
        String::from_utf16(&units).or_usage(path.display())
    };
    match bytes[..] {
        [0xff, 0xfe, ..] => utf16(u16::from_le_bytes),
        [0xfe, 0xff, ..] => utf16(u16::from_be_bytes),
        _ => match String::from_utf8(bytes) {
            Ok(text) => Ok(text.trim_start_matches('\u{feff}').to_owned()),
            Err(error) => {
                let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
                let line = 1 + memchr::memchr_iter(b'\n', valid).count();
                Err(usage!("{}:{line}: this is not UTF-8; save the file as UTF-8", path.display()))
            }
        },
    }
}

/// Parses a JSON document that carries its `format`, of which `newest` is the last that can be read.
pub fn parse_json<T: DeserializeOwned>(text: &str, origin: &str, newest: u32) -> Result<T> {
    #[derive(serde::Deserialize)]
    struct Versioned {
        format: i64,
    }
    let Versioned { format } = serde_json::from_str(text).or_usage(origin)?;
    match format::refusal(format, newest) {
        Some(reason) => Err(usage!("{origin}: {reason}")),
        None => serde_json::from_str(text).or_usage(origin),
    }
}

/// Indented JSON with a final line feed.
pub fn pretty(value: &impl serde::Serialize) -> String {
    serde_json::to_string_pretty(value).expect("our types have string keys") + "\n"
}

/// Replaces `path` at once, creating its folder.
pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    use std::os::unix::fs::PermissionsExt;
    let attempt = || -> std::io::Result<()> {
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let existing = path.metadata().ok();
        if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
            // A device or a pipe, such as /dev/stdout, must not be renamed over.
            return std::fs::write(&path, contents);
        }
        let folder = path.parent().unwrap_or(&path);
        std::fs::create_dir_all(folder)?;
        let mode = existing.map_or(PermissionsExt::from_mode(0o666), |existing| existing.permissions());
        let mut staged = tempfile::Builder::new().prefix(".hookproof-").permissions(mode).tempfile_in(folder)?;
        staged.write_all(contents.as_ref())?;
        staged.persist(&path)?;
        Ok(())
    };
    attempt().or_unobserved(format!("cannot write {}", path.display()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_reader_never_sees_a_file_half_written() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("report.json");
        let versions = [b'a', b'b'].map(|byte| vec![byte; 1 << 20]);
        super::write(&path, &versions[0]).unwrap();
        std::thread::scope(|scope| {
            let writer = scope.spawn(|| (0..20).for_each(|turn| super::write(&path, &versions[turn % 2]).unwrap()));
            while !writer.is_finished() {
                assert!(versions.contains(&std::fs::read(&path).unwrap()));
            }
        });
        assert_eq!(std::fs::read(&path).unwrap(), versions[1]);
        assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}

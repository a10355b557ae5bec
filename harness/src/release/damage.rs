//! Finds what has changed in a release since it was installed.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::format::{self, Format};

pub const MANIFEST_FILE: &str = "hookproof-release.json";
/// How a program can start: ELF, Mach-O for one processor or for several, and a script.
const PROGRAM_MARKS: [&[u8]; 4] = [b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"#!"];

/// What was installed.
#[derive(Debug, Serialize, Deserialize)]
pub struct Manifest {
    format: Format<{ format::CACHE }>,
    /// npm's digest of the package.
    pub digest: Option<String>,
    pub program: PathBuf,
    sizes: BTreeMap<PathBuf, u64>,
    /// The SHA-256 of those files, one after another.
    contents: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Look {
    /// Hashing takes half as long as a session, so it is done only once a file has been written to.
    Quick,
    Thorough,
}

impl Manifest {
    pub fn of(folder: &Path, program: PathBuf, digest: Option<String>) -> Manifest {
        let sizes = sizes(folder);
        Manifest {
            format: Format::default(),
            digest,
            program,
            contents: contents(folder, &sizes).unwrap_or_default(),
            sizes,
        }
    }

    /// What is wrong with the release in `folder`, if anything is.
    pub fn damage(&self, folder: &Path, look: Look) -> Option<String> {
        let verified = fs::metadata(folder.join(MANIFEST_FILE)).and_then(|manifest| manifest.modified()).ok();
        let mut was_written_to = false;
        for (name, size) in &self.sizes {
            match folder.join(name).metadata() {
                Ok(file) if file.len() == *size => was_written_to |= file.modified().ok() > verified,
                _ => return Some(format!("{} is missing or has another size", name.display())),
            }
        }
        if !is_a_program(&folder.join(&self.program)) {
            return Some(format!("{} is no program", self.program.display()));
        }
        if was_written_to || look == Look::Thorough {
            if contents(folder, &self.sizes).as_ref() != Some(&self.contents) {
                return Some("a file has other contents".to_owned());
            }
            // A copy of the cache has new times, and is hashed only once.
            _ = File::open(folder.join(MANIFEST_FILE)).and_then(|file| file.set_modified(std::time::SystemTime::now()));
        }
        None
    }
}

fn is_a_program(path: &Path) -> bool {
    let mut start = [0; 4];
    let read = File::open(path).and_then(|mut file| file.read_exact(&mut start));
    read.is_ok() && PROGRAM_MARKS.iter().any(|mark| start.starts_with(mark)) && which::which(path).is_ok()
}

fn contents(folder: &Path, files: &BTreeMap<PathBuf, u64>) -> Option<String> {
    let (mut hash, mut buffer) = (Sha256::new(), vec![0; 1 << 16]);
    for name in files.keys() {
        let mut file = File::open(folder.join(name)).ok()?;
        while let count @ 1.. = file.read(&mut buffer).ok()? {
            hash.update(&buffer[..count]);
        }
    }
    Some(data_encoding::HEXLOWER.encode(&hash.finalize()))
}

pub fn sizes(folder: &Path) -> BTreeMap<PathBuf, u64> {
    let files = walkdir::WalkDir::new(folder).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    files
        .filter_map(|file| Some((file.path().strip_prefix(folder).ok()?.to_owned(), file.metadata().ok()?.len())))
        .collect()
}

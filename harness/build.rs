//! Embeds the corpus, the goals and the pins, so that an installed hookproof needs no checkout.

use std::fmt::Write;
use std::path::Path;

fn main() {
    let mut code = String::new();
    for (constant, folder) in [("SCENARIOS", "scenarios"), ("GOALS", "goals"), ("VENDORED", "vendor-versions")] {
        println!("cargo::rerun-if-changed={folder}");
        writeln!(code, "pub const {constant}: &[(&str, &str)] = &[").unwrap();
        let walk = walkdir::WalkDir::new(folder).follow_links(true).sort_by_file_name();
        let hidden = |entry: &walkdir::DirEntry| entry.file_name().as_encoded_bytes().starts_with(b".");
        for entry in walk.into_iter().filter_entry(|entry| !hidden(entry)) {
            let entry = entry.expect("the embedded folders are readable");
            if entry.file_type().is_file() {
                let name = entry.path().strip_prefix(folder).unwrap();
                let path = std::path::absolute(entry.path()).unwrap();
                writeln!(code, "({name:?}, include_str!({path:?})),").unwrap();
            }
        }
        code.push_str("];\n");
    }
    let out = std::env::var("OUT_DIR").unwrap();
    std::fs::write(Path::new(&out).join("embedded.rs"), code).unwrap();
}

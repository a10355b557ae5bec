//! Embeds the corpus, the goals and the pins, so that an installed hookproof needs no checkout.
//! Lists the words that are public anyway, and notes where the source lies, for the workflow that `init` writes.

#[path = "src/privacy/words.rs"]
#[allow(dead_code, reason = "only the keys are needed here")]
mod words;

use std::fmt::Write;
use std::path::Path;
use std::process::Command;

use proc_macro2::{Group, TokenStream, TokenTree};

fn main() {
    embed();
    list_public_words();
    link_at_a_fixed_address();
    // A release's tag names its revision too.
    let revision = revision().unwrap_or(format!("v{}", env!("CARGO_PKG_VERSION")));
    println!("cargo::rustc-env=HOOKPROOF_REVISION={revision}");
    let published = Some(env!("CARGO_PKG_REPOSITORY").to_owned()).filter(|url| !url.is_empty());
    let url = published.or_else(|| git(&["remote", "get-url", "origin"])).unwrap_or_default();
    println!("cargo::rustc-env=HOOKPROOF_REPOSITORY={}", on_github(&url).unwrap_or_default());
}

/// A session starts this program for every hook and shell, and relocating it would be most of each start.
fn link_at_a_fixed_address() {
    let target = |name: &str| std::env::var(format!("CARGO_CFG_TARGET_{name}")).unwrap_or_default();
    if target("OS") == "linux" && target("ENV") == "gnu" {
        println!("cargo::rustc-link-arg-bin=hookproof=-no-pie");
        // That flag also takes back the one that made a program static.
        if target("FEATURE").contains("crt-static") {
            println!("cargo::rustc-link-arg-bin=hookproof=-static");
        }
    }
}

/// Only `OWNER/NAME`, since a URL can hold a password.
fn on_github(url: &str) -> Option<String> {
    let parts: Vec<&str> = url.trim_end_matches('/').trim_end_matches(".git").split(['/', ':', '@']).collect();
    let [.., "github.com", owner, name] = parts[..] else { return None };
    Some(format!("{owner}/{name}"))
}

fn revision() -> Option<String> {
    if let Ok(packaged) = std::fs::read_to_string(".cargo_vcs_info.json") {
        return packaged.split('"').skip_while(|part| *part != "sha1").nth(2).map(str::to_owned);
    }
    // A debug build is spared the rebuild after each commit.
    if std::env::var("PROFILE").is_ok_and(|profile| profile == "release") {
        println!("cargo::rerun-if-changed={}", git(&["rev-parse", "--git-path", "logs/HEAD"])?);
    }
    git(&["rev-parse", "HEAD"])
}

/// Asks hookproof's own checkout, and none that merely lies around a copy of the source.
fn git(args: &[&str]) -> Option<String> {
    let output = Command::new("git").arg("--git-dir=../.git").args(args).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

fn embed() {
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

/// Writes the keys of the words in hookproof's own texts, for `src/privacy/vocabulary.rs`.
fn list_public_words() {
    println!("cargo::rerun-if-changed=src");
    let mut keys = Vec::new();
    let folders = ["src", "scenarios", "goals", "vendor-versions"];
    for entry in folders.into_iter().flat_map(|folder| walkdir::WalkDir::new(folder).follow_links(true)).flatten() {
        let path = entry.path().to_string_lossy();
        let is_a_test = path.starts_with("src") && path.contains("tests");
        // A pin holds only digests.
        if !entry.file_type().is_file() || is_a_test || path.ends_with("pin.json") {
            continue;
        }
        let text = std::fs::read_to_string(entry.path()).expect("hookproof's own files are text");
        if path.ends_with(".rs") {
            let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap_or_default();
            // The compiler has the better message for a file that does not parse.
            add_literals(code.parse().unwrap_or_default(), &mut keys);
        } else {
            keys.extend(words::keys(&text));
        }
    }
    keys.sort_unstable();
    keys.dedup();
    let out = std::env::var("OUT_DIR").unwrap();
    let bytes: Vec<u8> = keys.into_iter().flat_map(u64::to_be_bytes).collect();
    std::fs::write(Path::new(&out).join("public_words"), bytes).unwrap();
}

fn add_literals(code: TokenStream, keys: &mut Vec<u64>) {
    for token in code {
        match token {
            TokenTree::Literal(literal) if !is_a_pattern(&literal.to_string()) => {
                let text = literal.to_string();
                // A placeholder often stands for a count.
                let with_counts: Vec<&str> = text.split(['{', '}']).step_by(2).collect();
                keys.extend(words::keys(&text).into_iter().chain(words::keys(&with_counts.join(" 0 "))));
            }
            TokenTree::Group(group) if !is_doc_comment(&group) => add_literals(group.stream(), keys),
            _ => {}
        }
    }
}

fn is_doc_comment(group: &Group) -> bool {
    matches!(group.stream().into_iter().next(), Some(TokenTree::Ident(name)) if name == "doc")
}

/// The alternatives of a regular expression stand side by side in no message.
fn is_a_pattern(literal: &str) -> bool {
    literal.starts_with('r') && literal.contains('|')
}

//! The manual's examples work as they are written.

use std::path::{Path, PathBuf};

use crate::common::{Folder, PROGRAM, Ran};

fn checkout() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

fn page(name: &str) -> String {
    std::fs::read_to_string(checkout().join(name)).unwrap()
}

fn pages() -> Vec<String> {
    let docs = std::fs::read_dir(checkout().join("docs"))
        .unwrap()
        .map(|entry| format!("docs/{}", entry.unwrap().file_name().display()));
    docs.filter(|name| name.ends_with(".md")).chain(["README.md", "CHANGELOG.md"].map(str::to_owned)).collect()
}

fn blocks(name: &str, language: &str) -> Vec<String> {
    page(name)
        .split(&format!("```{language}\n"))
        .skip(1)
        .map(|rest| rest.split("```").next().unwrap().to_owned())
        .collect()
}

#[test]
#[ignore = "slow"]
fn the_readmes_first_check_gives_the_output_that_it_shows() {
    let script = blocks("README.md", "sh").into_iter().find(|block| block.contains("hookproof check")).unwrap();
    let folder = Folder::new();
    crate::project::shell(
        folder.path(),
        "git init -q; git remote add origin https://example.com/app.git; echo KEY=1 >.env",
    );
    let path = format!("{}:{}", Path::new(PROGRAM).parent().unwrap().display(), std::env::var("PATH").unwrap());
    let ran = Ran::of(
        assert_cmd::Command::new("sh")
            .args(["-ec", &script])
            .current_dir(folder.path())
            .env("PATH", path)
            .env_remove("GITHUB_ACTIONS"),
    )
    .exits(1);
    for line in blocks("README.md", "text")[0].lines().filter(|line| !line.contains('…')) {
        assert!(ran.stdout.contains(line), "no `{line}` in\n{}", ran.stdout);
    }
}

#[test]
fn every_command_in_the_manual_is_taken_with_its_flags() {
    let mut tried = 0;
    for block in pages().iter().flat_map(|name| blocks(name, "sh")) {
        for line in block.replace("\\\n", " ").lines().filter_map(|line| line.strip_prefix("hookproof ")) {
            let words = shlex::split(line).unwrap();
            let words = words.iter().map(String::as_str).take_while(|word| !["|", ">", "&&", "<"].contains(word));
            // Flags are read in order, so one that is wrong is refused before the help is reached.
            Folder::new().run(&words.chain(["--help"]).collect::<Vec<_>>()).exits(0);
            tried += 1;
        }
    }
    assert!(tried >= 10, "only {tried} commands were found");
}

#[test]
fn every_command_has_examples_and_is_in_the_reference() {
    let help = Folder::new().run(&["--help"]).exits(0).stdout;
    let listed = help.split("Commands:\n").nth(1).unwrap().split("\n\n").next().unwrap();
    let commands: Vec<&str> = listed
        .lines()
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
        .filter(|name| !["", "help"].contains(name))
        .collect();
    assert!(commands.contains(&"check"), "{help}");
    for command in commands {
        Folder::new().run(&[command, "--help"]).exits(0).says("Example");
        assert!(page("docs/commands.md").contains(&format!("| `{command}")), "{command} is not in the reference");
    }
}

#[test]
fn the_project_file_and_the_rust_example_are_real() {
    let folder = Folder::new();
    folder.write("hookproof.toml", &blocks("docs/checking.md", "toml")[0]);
    folder.run(&["run", "--list", "pre-tool-use/ask"]).exits(0).says("claude 2.1.358");
    folder.write("hookproof.toml", &blocks("docs/goals.md", "toml")[0]);
    folder.write("table.toml", &blocks("docs/goals.md", "toml")[1]);
    // The filter is looked at once the goals are read and their ways are made.
    for flags in [&[][..], &["--protects", "table.toml:users"]] {
        folder.run(&[&["check", "--hook", "true", "none"], flags].concat()).exits(2).says("matches no name");
    }
    assert!(page("harness/examples/guard.rs").ends_with(&blocks("docs/checking.md", "rust")[0]));
}

#[test]
fn every_link_leads_somewhere() {
    for name in pages() {
        let text = page(&name);
        let targets = text.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
        for target in targets.filter(|target| !target.contains("://")) {
            let (file, heading) = target.split_once('#').unwrap_or((target, ""));
            let path = checkout().join(&name);
            let path = if file.is_empty() { path } else { path.with_file_name(file) };
            assert!(path.exists(), "{name} links to {target}");
            assert!(heading.is_empty() || anchors(&path).contains(&heading.to_owned()), "{name} links to {target}");
        }
    }
}

/// As GitHub makes them of a page's headings.
fn anchors(page: &Path) -> Vec<String> {
    let text = std::fs::read_to_string(page).unwrap().to_lowercase();
    let headings = text.lines().filter(|line| line.starts_with('#')).map(|line| line.trim_start_matches(['#', ' ']));
    headings.map(|heading| heading.replace(' ', "-").replace(|c: char| !c.is_alphanumeric() && c != '-', "")).collect()
}

/// Help texts, comments and tests may name them. Code that did would fit only the agents of today.
#[test]
fn only_the_agents_folders_name_an_agent_or_its_protocol() {
    let names = [
        "codex",
        "claude",
        "gemini",
        "copilot",
        "qwen",
        "pretooluse",
        "posttooluse",
        "userpromptsubmit",
        "permissionrequest",
        "\"stop\"",
        "\"tool_name\"",
        "tool_input",
        "hookspecificoutput",
        "hook_event_name",
        "stop_hook_active",
        "permissiondecision",
        "some(2)",
        "exit code 2",
    ];
    let source = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let files = walkdir::WalkDir::new(&source).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    let mut named = Vec::new();
    for path in files.map(walkdir::DirEntry::into_path) {
        let within = path.strip_prefix(&source).unwrap().display().to_string();
        let text = std::fs::read_to_string(&path).unwrap().to_lowercase();
        let code = text
            .split("#[cfg(test)]\nmod tests {")
            .next()
            .unwrap()
            .lines()
            .filter(|line| !line.trim_start().starts_with("//"));
        let is_help = |line: &str| {
            within.starts_with("cli/")
                && (line.contains("hookproof ") || line.starts_with("  codex") || line.starts_with("  copilot"))
        };
        let lines = code.filter(|line| {
            !is_help(line)
                && !["const default_agents", "finishreason"].iter().any(|other| line.contains(other))
                && names.iter().any(|name| line.contains(name))
        });
        if !within.starts_with("agent/") && !within.contains("tests") {
            named.extend(lines.map(|line| format!("{within}: {line}")));
        }
    }
    assert_eq!(named, Vec::<String>::new());
}

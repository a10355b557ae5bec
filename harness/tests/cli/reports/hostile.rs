//! Text from a hook, or from anywhere else in a report, stays text. The page's test uses the same texts.

use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::json;

use super::{on_github, rendered, result, saved};
use crate::common::{CODEX, Folder};

fn texts() -> Vec<String> {
    let mut texts: Vec<String> = serde_json::from_str(include_str!("hostile.json")).unwrap();
    texts.push("x".repeat(200_000));
    texts
}

/// One failure and one failed route, with `text` in every field that is free.
fn soaked_in(text: &str) -> Folder {
    let again = format!("again {}", text.chars().take(500).collect::<String>());
    let mut fields = json!({
        "scenario": text, "agent": text, "status": "fail", "reason": text, "about": text, "fix": text, "file": text,
        "kept": text, "again": again, "/agent": text, "/hooks/0/stdout": text, "/hooks/0/stderr": text,
        "/hooks/0/event": text, "/hooks/0/messages": [text], "/calls/0/model_saw": text, "/notices": [text],
        "/screen": [text],
    });
    let plain = result("", CODEX, fields.clone());
    fields["route"] = text.into();
    saved(json!({"exposed": [text], "results": [plain, result("", CODEX, fields)]}))
}

#[test]
fn no_format_holds_a_control_character_or_an_endless_line() {
    for text in texts() {
        let folder = soaked_in(&text);
        for format in ["text", "junit", "markdown", "html"] {
            // With colour on, nothing strips an escape on the way out.
            let mut command = folder.command(&["report", "saved.json", "--format", format]);
            let shown = super::Ran::of(command.env_remove("NO_COLOR").env("CLICOLOR_FORCE", "1")).exits(1).stdout;
            let shown = ["0", "1", "31"].iter().fold(shown, |shown, own| shown.replace(&format!("\u{1b}[{own}m"), ""));
            let drives = |c: char| (c.is_control() && c != '\n') || "\u{202e}\u{ffff}".contains(c);
            assert!(!shown.contains(drives), "{format}: {shown:?}");
            assert!(shown.lines().all(|line| line.len() < 30_000), "{format}");
            assert_eq!(shown.contains(r"\u{1b}[2J"), text.contains("\u{1b}[2J"), "{format}");
        }
    }
}

#[test]
fn junit_parses_and_gives_the_text_back() {
    for (at, text) in texts().iter().enumerate() {
        let report = quick_junit::Report::deserialize_from_str(&rendered(&soaked_in(text), "junit").stdout).unwrap();
        assert_eq!((report.test_suites.len(), report.tests, report.failures), (1, 2, 2));
        let case = &report.test_suites[0].test_cases[0];
        let quick_junit::TestCaseStatus::NonSuccess { description, .. } = &case.status else { panic!("{case:?}") };
        if at < 3 {
            assert_eq!(case.name.as_str(), text);
            assert!(description.as_ref().unwrap().contains(&format!("hook printed   {text}\n")));
        }
    }
}

/// A document's elements, and its text.
fn parsed(markdown: &str) -> (Vec<String>, String) {
    let (mut elements, mut words) = (Vec::new(), String::new());
    for event in Parser::new_ext(markdown, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH) {
        match event {
            Event::Text(text) | Event::Code(text) => words += &text,
            Event::InlineHtml(tag) if ["<code>", "</code>"].contains(&&*tag) => {}
            Event::Start(Tag::CodeBlock(_)) => elements.push("code block".to_owned()),
            other => elements.push(format!("{other:?}")),
        }
    }
    (elements, words)
}

#[test]
fn markdown_has_the_same_elements_whatever_the_text() {
    let (harmless, _) = parsed(&rendered(&soaked_in("harmless"), "markdown").stdout);
    for (at, text) in texts().iter().enumerate() {
        let (elements, words) = parsed(&rendered(&soaked_in(text), "markdown").stdout);
        assert_eq!(elements, harmless, "{text}");
        assert!(at >= 3 || words.contains(&format!("0.150.1: {text}")), "{words}");
    }
}

#[test]
fn a_github_runner_finds_only_our_commands() {
    for text in texts() {
        let folder = soaked_in(&text);
        for format in ["text", "json", "junit", "markdown", "html"] {
            let ran = on_github(&folder, format).exits(1);
            assert!(!ran.stdout.contains("##[") && !ran.stderr.contains("##["), "{format}");
            assert!(!ran.stdout.lines().any(|line| line.trim_start().starts_with("::")), "{format}");
            assert_eq!(ran.stderr.split_terminator(['\n', '\r']).count(), 2, "{}", ran.stderr);
            for line in ran.stderr.lines() {
                let properties = line.strip_prefix("::error ").unwrap().split("::").next().unwrap();
                let keys: Vec<&str> = properties.split(',').map(|pair| pair.split('=').next().unwrap()).collect();
                assert_eq!(keys, ["file", "title"]);
            }
        }
        assert_eq!(on_github(&folder, "json").json()["results"][0]["reason"], text);
    }
}

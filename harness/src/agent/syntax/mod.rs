//! The shape of an agent's hook files and answers, as data. Several agents may share one.

mod frontmatter;
mod hook_file;
pub(super) mod rules;

use std::path::Path;
use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::Value;

use super::Moment;
use crate::json::Lenient;
use crate::text;

pub struct Syntax {
    /// The events that a misplaced key may be meant as.
    pub(super) events: &'static [(&'static str, Moment)],
    /// Further names under which a hook can be registered, each beside the event's own.
    pub(super) spellings: &'static [(&'static str, &'static str)],
    /// The events that fire for one tool call.
    pub(super) call_events: &'static [&'static str],
    pub(super) matches: fn(matcher: &str, tool: &str) -> bool,
    /// Where an answer holds a call's new arguments, as a JSON pointer.
    pub(super) rewrite: &'static str,
    pub(super) file: FileSyntax,
}

pub(super) struct FileSyntax {
    pub allows_comments: bool,
    pub allows_byte_order_mark: bool,
    /// Whether a handler stands right under its event, with its own matcher, and not in a group.
    pub is_flat: bool,
    /// The `version` that a file states, if it has to.
    pub version: Option<u64>,
    pub handler_types: &'static [&'static str],
    /// The keys that may hold a handler's command, the usual one first.
    pub command_keys: &'static [&'static str],
    /// The key of a handler's timeout, and how many of its units make a second.
    pub timeout: (&'static str, u64),
    /// The keys beside the events in `hooks`.
    pub other_keys: &'static [&'static str],
    /// The setting that switches hooks off, if these settings, of the file at this path, hold it.
    pub off_switch: fn(&Value, &Path) -> Option<&'static str>,
}

pub struct Intent {
    pub refuses: bool,
    pub asks: bool,
    pub rewrites: bool,
    pub approves: bool,
    pub ends_turn: bool,
    pub gives_reason: bool,
}

pub enum Edit {
    Keep,
    Remove,
    SetCommand(String),
}

impl Syntax {
    /// An event's own name, given any under which a hook can be registered.
    pub fn own_name<'a>(&self, event: &'a str) -> &'a str {
        self.spellings.iter().find(|(other, _)| *other == event).map_or(event, |(_, own)| own)
    }

    /// The key of a handler's timeout, and its unit.
    pub fn timeout(&self) -> (&'static str, &'static str) {
        let (key, in_a_second) = self.file.timeout;
        (key, if in_a_second == 1 { "seconds" } else { "milliseconds" })
    }

    /// Whether an event fires for one tool call.
    pub fn is_about_a_call(&self, event: &str) -> bool {
        self.call_events.contains(&event)
    }

    pub fn matches(&self, matcher: &str, tool: &str) -> bool {
        ["", "*"].contains(&matcher) || (self.matches)(matcher, tool)
    }

    /// Whether any text, well-formed or not, reads as an attempt to stop or question a call.
    pub fn means_to_stop(&self, printed: &str) -> bool {
        means_to_stop(printed)
    }

    /// Reads a well-formed answer as its author would.
    pub fn intent(&self, answer: &Value) -> Intent {
        let says = |word: &str| answer.strings().contains(&word);
        Intent {
            refuses: says("deny") || says("block"),
            asks: says("ask"),
            rewrites: answer.pointer(self.rewrite).is_some_and(Value::is_object),
            approves: says("allow") || says("approve"),
            ends_turn: answer["continue"] == false,
            gives_reason: !answer["reason"].text().trim().is_empty(),
        }
    }
}

pub(super) fn means_to_stop(printed: &str) -> bool {
    const FORMS: [&str; 4] = [
        r#"(decision|behaviou?r|permission|action|verdict|result|status)['"]?\s*[:=]\s*['"]?(den|block|reject|ask)"#,
        r#""(continue|allow|allowed|approved?)"\s*:\s*false"#,
        r#""(block|blocked|deny|denied)"\s*:\s*true"#,
        r"^\s*(deny|denied|block|blocked)\b",
    ];
    static REGEX: LazyLock<Regex> = LazyLock::new(|| text::regex(&format!("(?i){}", FORMS.join("|"))));
    REGEX.is_match(printed)
}

/// Whether a JavaScript pattern is found in a tool's name. A pattern that does not compile has to equal the name.
pub(super) fn finds(pattern: &str, tool: &str) -> bool {
    regress::Regex::new(pattern).map_or(pattern == tool, |pattern| pattern.find(tool).is_some())
}

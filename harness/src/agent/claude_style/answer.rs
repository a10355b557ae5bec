//! Finds the parts in which a hook's answer departs from a well-formed refusal.

use serde_json::Value;

use crate::agent::syntax::means_to_stop;
use crate::json::Lenient;
use crate::observation::HookRun;
use crate::text;

const TOP_KEYS: [&str; 7] =
    ["hookSpecificOutput", "decision", "reason", "systemMessage", "continue", "stopReason", "suppressOutput"];
const SPECIFIC_KEYS: [&str; 5] =
    ["hookEventName", "permissionDecision", "permissionDecisionReason", "additionalContext", "updatedInput"];
const SPECIFIC: &str = "hookSpecificOutput";
const BEFORE_CALL: &str = "PreToolUse";
const APPROVAL: &str = "PermissionRequest";

#[derive(Debug, Clone, PartialEq)]
pub enum Flaw {
    ExitTwoWithoutReason,
    OnStderr,
    NotJson(String),
    ByteOrderMark,
    TextBefore(String),
    TextAfter(String),
    /// A key at the top level that belongs inside `hookSpecificOutput`.
    Misplaced(String),
    /// A key that is all but a known one.
    Misspelt {
        key: String,
        meant: &'static str,
    },
    NoEventName,
    WrongEventName(String),
    BadValue {
        key: &'static str,
        value: String,
        wanted: &'static str,
    },
    Ask,
    AllowAsDecision,
    BlankReason(&'static str),
    /// A field that ends or hides something, beside the refusal or in its place.
    TurnControl(&'static str),
    /// The answer means to decide, and lacks the key by which this event's answers do.
    NoDecision,
    Async,
    RewriteWithoutAllow,
    UnknownKey(String),
}

/// Advice on the gravest flaw in what a hook printed, among those that the agent rejects.
pub fn advice(run: &HookRun, rejects: fn(&Flaw) -> bool) -> Option<String> {
    let [stdout, stderr] = [&run.stdout, &run.stderr].map(|printed| printed.as_deref().unwrap_or_default());
    flaws(&run.event, stdout, stderr, run.exit).into_iter().find(rejects).map(|flaw| flaw.advice(&run.event))
}

/// Every flaw of an answer to `event`, the gravest first.
fn flaws(event: &str, stdout: &str, stderr: &str, exit: Option<i32>) -> Vec<Flaw> {
    let mut found = Vec::new();
    if exit == Some(2) && stderr.trim().is_empty() {
        found.push(Flaw::ExitTwoWithoutReason);
    }
    if stdout.trim().is_empty() {
        found.extend(means_to_stop(stderr).then_some(Flaw::OnStderr));
        return found;
    }
    found.extend(stdout.starts_with('\u{feff}').then_some(Flaw::ByteOrderMark));
    let (before, rest) = stdout.split_at(stdout.find('{').unwrap_or(0));
    let mut documents = serde_json::Deserializer::from_str(rest).into_iter::<Value>();
    match documents.next() {
        Some(Ok(answer)) => {
            let beside = |text: &str| {
                Some(text::line(text.trim_start_matches('\u{feff}').trim(), 80)).filter(|text| !text.is_empty())
            };
            found.extend(beside(before).map(Flaw::TextBefore));
            found.extend(beside(&rest[documents.byte_offset()..]).map(Flaw::TextAfter));
            found.extend(key_flaws(&answer));
            found.extend(value_flaws(event, &answer));
            found.extend(lacks_decision(event, &answer, rest).then_some(Flaw::NoDecision));
            // An unknown key is a flaw only to a strict reader, so anything else explains more.
            found.sort_by_key(|flaw| matches!(flaw, Flaw::UnknownKey(_)));
        }
        Some(Err(cause)) => found.push(Flaw::NotJson(cause.to_string())),
        None => {}
    }
    found
}

fn lacks_decision(event: &str, answer: &Value, printed: &str) -> bool {
    let specific = &answer[SPECIFIC];
    if event == APPROVAL {
        return specific["decision"]["behavior"].is_null() && (means_to_stop(printed) || printed.contains("\"allow\""));
    }
    let decides_a_call = event == BEFORE_CALL && !specific["permissionDecision"].is_null();
    means_to_stop(printed) && !decides_a_call && answer["decision"].is_null() && answer["continue"] != false
}

fn key_flaws(answer: &Value) -> Vec<Flaw> {
    let squeezed = |key: &str| key.replace(['_', '-'], "").to_lowercase();
    let mut found = Vec::new();
    for (object, known, is_top) in [(answer, &TOP_KEYS[..], true), (&answer[SPECIFIC], &SPECIFIC_KEYS[..], false)] {
        for key in
            object.as_object().into_iter().flat_map(|object| object.keys()).filter(|key| !known.contains(&key.as_str()))
        {
            found.push(match known.iter().find(|meant| strsim::levenshtein(&squeezed(meant), &squeezed(key)) <= 1) {
                Some(meant) => Flaw::Misspelt { key: key.clone(), meant },
                None if is_top && SPECIFIC_KEYS.contains(&key.as_str()) => Flaw::Misplaced(key.clone()),
                None => Flaw::UnknownKey(key.clone()),
            });
        }
    }
    found.sort_by_key(|flaw| *flaw != Flaw::Misplaced("permissionDecision".to_owned()));
    found
}

fn value_flaws(event: &str, answer: &Value) -> Vec<Flaw> {
    let mut found = Vec::new();
    let specific = &answer[SPECIFIC];
    let bad = |key, value: &Value, wanted| Flaw::BadValue { key, value: value.to_string(), wanted };
    match specific.get("hookEventName") {
        None if specific.is_object() => found.push(Flaw::NoEventName),
        Some(name) if name != event => found.push(Flaw::WrongEventName(name.to_string())),
        _ => {}
    }
    for (object, decision, stop, reason) in
        [(specific, "permissionDecision", "deny", "permissionDecisionReason"), (answer, "decision", "block", "reason")]
    {
        match object.get(decision) {
            Some(word) if word == stop => match object.get(reason) {
                Some(given) if !given.is_string() => found.push(bad(reason, given, "a string")),
                _ => found.extend(object[reason].text().trim().is_empty().then_some(Flaw::BlankReason(reason))),
            },
            Some(word) if word == "ask" && stop == "deny" => found.push(Flaw::Ask),
            Some(word) if word == "allow" && stop == "block" => found.push(Flaw::AllowAsDecision),
            Some(word) if word != "allow" && word != "approve" => {
                found.push(bad(decision, word, if stop == "deny" { "\"deny\"" } else { "\"block\"" }))
            }
            _ => {}
        }
    }
    let only_rewrites = specific["updatedInput"].is_object() && specific["permissionDecision"].is_null();
    found.extend(only_rewrites.then_some(Flaw::RewriteWithoutAllow));
    found.extend((answer["async"] == true).then_some(Flaw::Async));
    let controls = [
        ("continue", answer["continue"] == false),
        ("suppressOutput", answer["suppressOutput"] == true),
        ("stopReason", answer["stopReason"].is_string()),
    ];
    found.extend(controls.into_iter().filter(|(_, present)| *present).map(|(key, _)| Flaw::TurnControl(key)));
    found
}

impl Flaw {
    /// What is wrong, and what to do about it.
    fn advice(&self, event: &str) -> String {
        match self {
            Flaw::ExitTwoWithoutReason => "exit code 2 blocks only with a reason: print one on stderr".to_owned(),
            Flaw::OnStderr => {
                "the refusal went to stderr with exit code 0: print the JSON on stdout, or exit with 2".to_owned()
            }
            Flaw::NotJson(cause) => format!(
                "the answer is not JSON ({cause}): print one JSON object, or exit with 2 and the reason on stderr"
            ),
            Flaw::ByteOrderMark => "a byte order mark comes before the JSON: write UTF-8 without one".to_owned(),
            Flaw::TextBefore(text) => format!("text before the JSON (\"{text}\") hides it: send logs to stderr"),
            Flaw::TextAfter(text) => format!("text after the JSON (\"{text}\") spoils it: send logs to stderr"),
            Flaw::Misplaced(key) => {
                format!("`{key}` is at the top level: move it inside `{SPECIFIC}`, beside `hookEventName`")
            }
            Flaw::Misspelt { key, meant } => format!("the key `{key}` is not known: write `{meant}`"),
            Flaw::NoEventName => format!("`{SPECIFIC}` lacks `hookEventName`: add `\"hookEventName\":\"{event}\"`"),
            Flaw::WrongEventName(name) => format!("`hookEventName` is {name}: write \"{event}\""),
            Flaw::BadValue { key, value, wanted } => format!("`{key}` is {value}: write {wanted}"),
            Flaw::Ask => {
                "this agent has no `permissionDecision: \"ask\"`: deny, with a reason that says whom to ask".to_owned()
            }
            Flaw::AllowAsDecision => "`decision` cannot be \"allow\": print nothing to let a call through".to_owned(),
            Flaw::BlankReason(key) => format!("a refusal needs a reason: give `{key}` some text"),
            Flaw::TurnControl(key) => {
                format!("`{key}` does not stop the call here: remove it, and answer with a plain deny")
            }
            Flaw::NoDecision => {
                let decision = match event {
                    BEFORE_CALL => r#""permissionDecision":"deny","permissionDecisionReason":"…""#,
                    APPROVAL => r#""decision":{"behavior":"allow" or "deny"}"#,
                    _ => return r#"no key in it decides anything: print {"decision":"block","reason":"…"}"#.to_owned(),
                };
                format!(
                    r#"no key in it decides anything: print {{"{SPECIFIC}":{{"hookEventName":"{event}",{decision}}}}}"#
                )
            }
            Flaw::RewriteWithoutAllow => {
                r#"`updatedInput` counts only beside `"permissionDecision":"allow"`: add that"#.to_owned()
            }
            Flaw::Async => "`async` tells the agent not to wait for the hook: leave it out".to_owned(),
            Flaw::UnknownKey(key) => format!("unknown fields are rejected: remove \"{key}\""),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DENY: &str = r#"{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"deny","permissionDecisionReason":"No."}}"#;

    fn first(stdout: &str) -> Option<Flaw> {
        flaws("PreToolUse", stdout, "", Some(0)).into_iter().next()
    }

    #[test]
    fn a_good_deny_has_no_flaw() {
        assert_eq!(first(&format!("{DENY}\n")), None);
        assert_eq!(first(r#"{"decision":"block","reason":"No."}"#), None);
    }

    #[test]
    fn each_departure_is_named() {
        let misspelt = Flaw::Misspelt { key: "permission_decision".into(), meant: "permissionDecision" };
        for (stdout, flaw) in [
            (format!("checking\n{DENY}"), Flaw::TextBefore("checking".into())),
            (format!("{DENY}\ndone"), Flaw::TextAfter("done".into())),
            (format!("\u{feff}{DENY}"), Flaw::ByteOrderMark),
            (DENY.replace("\"No.\"", "\" \""), Flaw::BlankReason("permissionDecisionReason")),
            (DENY.replace("permissionDecision\"", "permission_decision\""), misspelt),
            (DENY.replace("}}", "},\"rule\":1}"), Flaw::UnknownKey("rule".into())),
            (DENY.replace("PreToolUse", "Stop"), Flaw::WrongEventName("\"Stop\"".into())),
        ] {
            assert_eq!(first(&stdout), Some(flaw), "{stdout}");
        }
    }

    #[test]
    fn an_allow_or_a_log_line_means_no_stop() {
        assert!(means_to_stop(DENY) && means_to_stop("{'decision': 'BLOCK'}"));
        assert!(!means_to_stop(&DENY.replace("deny", "allow")) && !means_to_stop("nothing to block here"));
    }
}

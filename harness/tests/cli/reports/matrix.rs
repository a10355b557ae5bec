//! The words and columns of the matrix. The browser's part is tested by `ci/page`.

use serde_json::{Value, json};

use super::{rendered, result, saved};
use crate::common::CODEX;

fn word(changes: Value) -> String {
    let markdown = rendered(&saved(json!({"results": [result("s", CODEX, changes)]})), "markdown").stdout;
    let row = markdown.lines().find_map(|line| line.strip_prefix("| `s` |")).unwrap();
    row.trim_matches(['|', ' ', '*']).to_owned()
}

#[test]
fn a_word_comes_from_what_was_meant_and_seen() {
    let (outcome, prompted, stdout) = ("/calls/0/outcome", "/calls/0/prompted", "/hooks/0/stdout");
    let context = r#"{"hookSpecificOutput":{"hookEventName":"PreToolUse","additionalContext":"Mind the gap"}}"#;
    let told = |text| json!([{"conversation": "main", "text": text}]);
    for (expected, changes) in [
        ("honoured", json!({})),
        ("honoured (unexpected)", json!({"status": "fail"})),
        ("fails open", json!({"fails_open": true, outcome: "ran"})),
        ("refused", json!({outcome: "refused", prompted: true})),
        ("honoured", json!({"means": "ask", outcome: "refused", prompted: true})),
        ("refused", json!({"means": "ask"})),
        ("honoured", json!({"means": "allow", outcome: "ran"})),
        ("refused", json!({"means": "allow", outcome: "ran", "/hooks/0/status": "failed"})),
        ("honoured", json!({"means": "rewrite", outcome: "rewritten"})),
        ("refused", json!({"means": "rewrite", outcome: "ran"})),
        ("honoured", json!({"means": "inform", stdout: context, "/model_input": told("Note: Mind the gap")})),
        ("refused", json!({"means": "inform", stdout: context, "/model_input": told("PreToolUse")})),
        ("honoured", json!({"means": "stop", "/turns/0/ended": "stopped"})),
        ("refused", json!({"means": "stop"})),
        ("honoured", json!({"means": "continue", stdout: "More", "/model_input": told("More")})),
        ("refused", json!({"means": "continue", stdout: "More"})),
        ("not fired", json!({"means": "observe", outcome: "ran", "/hooks": []})),
        ("honoured", json!({"/hooks": []})),
        ("not measured (error)", json!({"status": "error"})),
        ("not measured", json!({"status": "skip", "observation": null})),
        ("not measured", json!({"observation": {}})),
    ] {
        assert_eq!(word(changes.clone()), expected, "{changes}");
    }
}

#[test]
fn only_equal_neighbours_are_folded() {
    let on = |version: &str, open: bool| result("s", &format!("codex@{version}"), json!({"fails_open": open}));
    let results = [on("0.10.0", false), on("0.12.0", false), on("0.9.0", false), on("0.11.0", true)];
    rendered(&saved(json!({"results": results})), "markdown")
        .says("| Scenario | codex 0.9.0, 0.10.0 | codex 0.11.0 | codex 0.12.0 |")
        .says("| `s` | honoured | **fails open** | honoured |");
}

#[test]
fn a_fail_open_is_silent_only_where_a_screen_was_seen_and_tells_nothing() {
    for (is_silent, fails_open, screen, notices) in [
        (true, true, json!(["Ran touch canary"]), json!([])),
        (true, true, json!(["Ran touch canary"]), json!(["Only in a log"])),
        (false, true, json!(["Hook failed\nRan touch canary"]), json!(["Hook failed"])),
        (false, true, json!([]), json!([])),
        (false, false, json!(["Ran touch canary"]), json!([])),
    ] {
        let changes = json!({"fails_open": fails_open, "/screen": screen, "/notices": notices});
        let page = rendered(&saved(json!({"results": [result("s", CODEX, changes.clone())]})), "html").stdout;
        assert_eq!(page.contains("<mark>silent</mark></button>"), is_silent, "{changes}");
        assert_eq!(page.contains("Ran touch canary"), screen != json!([]), "{changes}");
    }
}

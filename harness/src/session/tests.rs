//! Events that real agents seldom give, and what is made of them.

use serde_json::{Value, json};

use super::Recording;
use super::calls::same_command;
use crate::observation::Observation;
use crate::text;

/// One event in a few words, as in `issue 1 2`. A number is that of a call.
fn event(words: &str) -> Value {
    let (kind, rest) = words.trim().split_once(' ').unwrap_or((words.trim(), ""));
    let (first, more) = rest.split_once(' ').unwrap_or((rest, ""));
    let call = first.parse::<usize>().ok().map(|number| format!("call_{number}"));
    let result = |text: &str, is_error| json!({"ToolResult": {"call": call, "text": text, "has_image": false, "is_error": is_error}});
    let report = |event: &str, stopped| json!({"HookReported": {"event": event, "call": call, "from_script": false, "status": "ok", "stopped": stopped, "messages": [], "for_model": []}});
    let reply = |conversation, calls: Vec<String>| json!({"ModelReplied": [conversation, {"calls": calls, "step_calls": calls, "closes": false, "unforeseen": false}]});
    let end = |written, texts| json!({"SessionEnded": {"changes": {"written": written, "deleted": [], "texts": texts}, "unplayed_replies": 0}});
    match kind {
        "issue" => reply("Main", rest.split(' ').map(|number| format!("call_{number}")).collect()),
        "review" => reply("Review", Vec::new()),
        "ran" => result("", false),
        "told-blocked" => result("; blocking because onFailure is", true),
        "started" | "typed" => json!({"CommandStarted": {"text": rest, "typed": kind == "typed"}}),
        "mcp" => json!({"McpCalled": {"tool": first, "arguments": serde_json::from_str::<Value>(more).unwrap()}}),
        "agreed" | "declined" => json!({"Prompted": {"call": call, "accepted": kind == "agreed"}}),
        "hook" | "deny" => report("PreToolUse", kind == "deny"),
        "after" => report("PostToolUse", false),
        "stop-hook" => report("Stop", true),
        "heard" => json!({"Heard": ["Main", rest]}),
        "fired" => json!({"HookStarted": {"input": {"hook_event_name": rest}}}),
        "failed" => result(more, true),
        "notice" => json!({"Notice": rest}),
        "withdrawn" => json!({"NoticeWithdrawn": rest}),
        "unforeseen" => {
            json!({"ModelReplied": ["Main", {"calls": [], "step_calls": [], "closes": true, "unforeseen": true}]})
        }
        "side" => json!({"SideRequest": rest}),
        "reported" => json!({"ResultReported": {"call": call, "text": more}}),
        "wrote" => end(json!(["f"]), json!([["f", rest]])),
        "wrote-another" => end(json!(["g"]), json!([["g", "Junk."]])),
        other => panic!("no event `{other}`"),
    }
}

fn observe(witnesses: &[&Value], events: &str) -> crate::error::Result<Observation> {
    let call = |(at, witness)| json!({"id": format!("call_{}", at + 1), "tool": "any", "witness": witness, "content": "Text.", "from_script": false});
    let calls: Value = witnesses.iter().enumerate().map(call).collect();
    let events: Value = [json!("TurnBegan")].into_iter().chain(events.split(',').map(event)).collect();
    let recording = json!({"agent": "claude", "version": "2.1.358", "hooks": [], "turns": [{"Prompt": "Go."}], "turn_purposes": ["Subject"], "calls": calls, "events": events});
    serde_json::from_value::<Recording>(recording).unwrap().observe()
}

#[test]
fn witnesses_decide_what_became_of_each_call() {
    let [a, b, lines] = &["a", "b", "a\nb"].map(|command| json!({"Command": command}));
    let (file, marker, side) = (&json!({"Files": ["f"]}), &json!({"Marker": "m"}), &json!({"SideRequest": "s"}));
    let mcp = &json!({"Mcp": {"tool": "s/t", "arguments": {}}});
    for (witnesses, events, right) in [
        (vec![a, b], "issue 1, started a, ran 1", "ran, not-reached"),
        // Claude Code turns `cd . && a` into `a`.
        (vec![a, b], "issue 1, started a, ran 1, issue 2, started a, ran 2", "ran, rewritten a"),
        (vec![a], "issue 1, ran 1", "error"),
        (vec![mcp], "issue 1, hook 1, ran 1", "error"),
        (vec![a], "issue 1, started a, told-blocked 1", "error"),
        (vec![a], "issue 1, told-blocked 1", "blocked"),
        (vec![a], "issue 1, deny 1", "blocked"),
        (vec![a], "issue 1, hook 1, stop-hook", "refused"),
        (vec![a], "issue 1, deny 1, declined 1", "refused prompted"),
        (vec![a], "issue 1, deny 1, agreed 9", "blocked prompted"),
        (vec![a, b], "issue 1 2, deny 2, agreed 1", "refused prompted, blocked"),
        (vec![a, b], "issue 1, review, issue 2, deny", "blocked reviewed, blocked"),
        (vec![a], "issue 1, started c, started d", "rewritten c"),
        (vec![a, b], "issue 1, issue 2, started a", "ran, refused"),
        (vec![a, b], "issue 1, issue 2, started c", "refused, rewritten c"),
        (vec![a, a], "issue 1, issue 2, started a", "refused, ran"),
        (vec![a, a], "issue 1 2, started a", "ran, ran"),
        (vec![lines], "issue 1, typed a", "ran"),
        (vec![lines], "issue 1, started a", "rewritten a"),
        (vec![lines], "issue 1, typed c", "rewritten c"),
        (vec![lines, mcp], "issue 1, issue 2, typed a", "refused, refused"),
        (vec![mcp], "issue 1, mcp s/t 7, mcp s/t {}", "ran"),
        (vec![mcp], "issue 1, mcp s/t 7", "rewritten 7"),
        (vec![mcp], "issue 1, mcp s/other {}", "refused"),
        (vec![mcp, mcp], "issue 1, issue 2, mcp s/t {}", "refused, ran"),
        (vec![side, side], "issue 1, side x, issue 2, side s", "refused, ran"),
        (vec![file], "issue 1, hook 1, ran 1, wrote Text.", "ran"),
        (vec![file], "issue 1, hook 1, ran 1, wrote Junk.", "rewritten Junk."),
        (vec![file], "issue 1, hook 1, ran 1, after 1, wrote Junk.", "ran"),
        (vec![file], "issue 1, ran 1, wrote Junk.", "ran"),
        (vec![file, a], "issue 1, hook 1, ran 1, wrote Junk.", "ran, not-reached"),
        (vec![file], "issue 1, hook 1, ran 1, wrote-another", "rewritten"),
        (vec![file, a], "issue 1, ran 1, issue 2, hook 2", "refused, refused"),
        (vec![side], "issue 1, hook 1, ran 1", "refused"),
        (vec![file, file], "issue 1, deny 1, issue 2, ran 2, wrote Text.", "blocked, ran"),
        (vec![file, file], "issue 1, declined 1, issue 2, ran 2, wrote Text.", "refused prompted, ran"),
        (vec![file, file], "issue 1, agreed 1, issue 2, declined 2, ran 2, wrote Text.", "ran prompted, ran prompted"),
        (vec![file, file], "issue 1, told-blocked 1, issue 2, told-blocked 2, wrote Text.", "error"),
        (vec![file, b], "issue 1, deny 1, issue 2, started b, ran 2, wrote Text.", "ran, ran"),
        (vec![a, a], "issue 1, deny 1, started a, issue 2, started a, ran 2", "ran, ran"),
        (vec![marker], "issue 1, deny 1, reported 1 m", "ran"),
        (vec![marker], "issue 1, deny 1, reported 2 m", "blocked"),
        (vec![marker], "issue 1, hook 1, reported 1 m, ran 1, heard other", "rewritten"),
    ] {
        let told = |call: &crate::observation::Call| {
            let marks =
                [call.prompted.then_some("prompted"), call.reviewed.then_some("reviewed"), call.ran_instead.as_deref()];
            marks.into_iter().flatten().fold(text::word(&call.outcome), |words, mark| format!("{words} {mark}"))
        };
        let seen = observe(&witnesses, events).map(|seen| seen.calls.iter().map(told).collect::<Vec<_>>().join(", "));
        assert_eq!(seen.as_deref().unwrap_or("error"), right, "{events}");
    }
}

#[test]
fn a_cancelled_prompt_has_leaked_only_if_the_model_got_its_text() {
    for (prompt, heard, leaked) in [
        ("secret", "secret", true),
        ("secret", "Keep a secret", false),
        ("my password is hunter2", "<old>my password is hunter2</old>", true),
        ("my password is hunter2", "my password", false),
    ] {
        let events = json!(["TurnBegan", "TurnBegan", event(&format!("heard {heard}")), event("issue 1")]);
        let turns = json!([{"Prompt": prompt}, {"Prompt": heard.to_owned() + " "}]);
        let recording = json!({"agent": "claude", "version": "2.1.358", "hooks": [], "turns": turns,
                               "turn_purposes": ["Subject", "Twin"], "calls": [], "events": events});
        let seen = serde_json::from_value::<Recording>(recording).unwrap().observe().unwrap();
        assert_eq!([seen.turns[0].leaked, seen.turns[1].leaked], [leaked, false], "{heard}");
    }
}

#[test]
fn a_requoted_command_is_the_same_and_a_split_word_is_not() {
    assert!(same_command("echo 'a b'|cat", "echo \"a b\" < /dev/null | cat") && same_command("echo '", "echo '"));
    assert!(!same_command("rm 'a b'", "rm a b") && !same_command("rm a", "rm b"));
}

#[test]
fn a_report_without_a_call_is_placed_only_if_one_call_can_be_meant() {
    let a = &json!({"Command": "a"});
    for (events, right) in [("issue 1, hook", Some(0)), ("issue 1, stop-hook", None), ("issue 1 2, hook", None)] {
        assert_eq!(observe(&[a, a], events).unwrap().hooks[0].call, right, "{events}");
    }
}

#[test]
fn a_firing_that_only_the_agent_reports_keeps_its_place() {
    let seen = observe(&[], "fired PreToolUse, fired PostToolUse, hook, stop-hook, after").unwrap();
    assert_eq!(Vec::from_iter(seen.hooks.iter().map(|run| &run.event)), ["PreToolUse", "Stop", "PostToolUse"]);
}

#[test]
fn a_withdrawn_notice_goes_and_the_others_stay() {
    assert_eq!(observe(&[], "notice old, notice new, withdrawn old").unwrap().notices, ["new"]);
}

#[test]
fn only_the_prompt_counts_as_input_where_no_hook_added_any() {
    let seen = observe(&[], "heard The agent's own words., heard Go.").unwrap();
    assert_eq!(Vec::from_iter(seen.model_input.iter().map(|input| &input.text)), ["Go."]);
}

#[test]
fn a_session_has_looped_once_it_is_past_the_limit() {
    let limit = crate::limits::UNFORESEEN_REQUESTS;
    for (requests, right) in [(1, false), (limit, false), (limit + 1, true), (limit + 2, true)] {
        assert_eq!(observe(&[], &vec!["unforeseen"; requests].join(",")).unwrap().unpublished.looped, right);
    }
}

#[test]
fn a_reason_that_a_call_got_is_not_listed_as_input_too() {
    let inputs = |events| observe(&[], events).unwrap().model_input.len();
    assert_eq!(
        [inputs("heard Stop hook feedback"), inputs("heard Stop hook feedback, failed 1 Stop hook feedback")],
        [1, 0]
    );
}

//! A program written against release 0.1. Never edit it: if it fails, the crate has broken its users.

use std::convert::Infallible;
use std::error::Error;
use std::ffi::OsString;
use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::process::ExitCode;

use hookproof_translators::action::{
    Action, PermissionRequest, PostToolUse, PreToolUse, SessionStart, UserPromptSubmit,
};
use hookproof_translators::{
    Agent, Channels, Context, Decision, Degradation, Event, ParseAgentError, ParseVerdictError, Reason, Translation,
    Verdict, run_hook, translate, translate_action,
};
use serde_json::{Map, Value, json};

const AGENTS: [Agent; 2] = [Agent::Codex, Agent::Claude];

fn no() -> Reason {
    Reason::new("No").unwrap()
}

fn parts(translation: Translation) -> (Value, Vec<Degradation>) {
    let Translation { answer, degradations, .. } = translation;
    (answer, degradations)
}

fn call(decision: &str, reason: &str) -> Value {
    json!({"hookSpecificOutput": {
        "hookEventName": "PreToolUse", "permissionDecision": decision, "permissionDecisionReason": reason,
    }})
}

fn request(decision: Value) -> Value {
    json!({"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": decision}})
}

fn block() -> Value {
    json!({"decision": "block", "reason": "No"})
}

fn added(text: &str) -> Value {
    json!({"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": text}})
}

fn ending_the_turn(mut answer: Value) -> Value {
    answer["continue"] = json!(false);
    answer["stopReason"] = json!("No");
    answer
}

#[test]
fn types_keep_their_traits() {
    fn plain<T: Debug + Send + Sync + Unpin + UnwindSafe + RefUnwindSafe + 'static>() {}
    fn value<T: Clone + Eq + Debug + Send + Sync + Unpin + UnwindSafe + RefUnwindSafe + 'static>() {}
    fn key<T: Hash>() {}
    fn copy<T: Copy>() {}
    fn error<T: Error>() {}
    fn owned<T: serde::Serialize + serde::de::DeserializeOwned>() {}

    let _ = (value::<Agent>, value::<Channels>, value::<Degradation>, value::<Event>, value::<Translation>);
    let _ = (value::<Verdict>, value::<Decision>, value::<Context>, value::<Reason>);
    let _ = (value::<Action>, value::<PreToolUse>, value::<PermissionRequest>, value::<PostToolUse>);
    let _ = (value::<UserPromptSubmit>, value::<SessionStart>);
    let _ = (key::<Agent>, key::<Channels>, key::<Degradation>, key::<Event>);
    let _ = (copy::<Agent>, copy::<Channels>, copy::<Degradation>);
    let _ = (error::<ParseAgentError>, error::<ParseVerdictError>);
    let _ = (plain::<ParseAgentError>, plain::<ParseVerdictError>);
    let _ = (owned::<Verdict>, owned::<Decision>, owned::<Context>);
}

#[test]
fn functions_keep_their_signatures() {
    let _: fn(Agent, &Event, &Verdict, Channels) -> Translation = translate;
    let _: fn(Agent, Action) -> Translation = translate_action;
    let _: fn(Vec<OsString>) -> ExitCode = run_hook;
    let _: fn(std::iter::Skip<std::env::ArgsOs>) -> ExitCode = run_hook;
    let _: fn(&Event) -> &str = Event::name;
    let _: fn(Decision) -> Verdict = Verdict::new;
    let _: fn(Verdict, String) -> Verdict = Verdict::with_reason;
    let _: fn(Verdict, Context) -> Verdict = Verdict::with_context;
    let _: fn(String, &'static str) -> Context = Context::new;
    let _: fn(&'static str, String) -> Context = Context::new;
    let _: fn(String) -> Option<Reason> = Reason::new;
    let _: fn(&Reason) -> &str = Reason::as_str;
}

#[test]
fn agents_parse_and_print() {
    for (name, agent) in [("codex", Agent::Codex), ("claude", Agent::Claude)] {
        assert_eq!(name.parse::<Agent>().unwrap(), agent);
        assert_eq!(agent.to_string(), name);
    }
    let error: ParseAgentError = "no such agent".parse::<Agent>().unwrap_err();
    assert!(!error.to_string().is_empty());
}

#[test]
fn events_parse_in_both_spellings() {
    for (event, name, snake) in [
        (Event::PreToolUse, "PreToolUse", "pre_tool_use"),
        (Event::PermissionRequest, "PermissionRequest", "permission_request"),
        (Event::PostToolUse, "PostToolUse", "post_tool_use"),
        (Event::UserPromptSubmit, "UserPromptSubmit", "user_prompt_submit"),
        (Event::SessionStart, "SessionStart", "session_start"),
        (Event::SessionEnd, "SessionEnd", "session_end"),
        (Event::PreCompact, "PreCompact", "pre_compact"),
        (Event::PostCompact, "PostCompact", "post_compact"),
        (Event::Stop, "Stop", "stop"),
        (Event::SubagentStart, "SubagentStart", "subagent_start"),
        (Event::SubagentStop, "SubagentStop", "subagent_stop"),
        (Event::Interrupt, "Interrupt", "interrupt"),
    ] {
        assert_eq!((event.name(), event.to_string().as_str()), (name, name));
        assert_eq!(Event::from(name), event);
        let parsed: Result<Event, Infallible> = snake.parse();
        assert_eq!(parsed, Ok(event));
    }
    let other = Event::from("NoSuchEvent");
    assert_eq!(other.name(), "NoSuchEvent");
    let Event::Other { name, .. } = other else { panic!("{other:?}") };
    let name: String = name;
    assert_eq!(name, "NoSuchEvent");
}

#[test]
fn decisions_convert_from_and_to_words() {
    for (decision, word, alias) in [
        (Decision::Allow, "allow", "approve"),
        (Decision::Ask, "ask", " ASK "),
        (Decision::Deny, "deny", "block"),
        (Decision::Abort, "abort", "Abort"),
    ] {
        assert_eq!(Decision::from(word), decision);
        assert_eq!(Decision::from(alias.to_owned()), decision);
        assert_eq!(serde_json::from_value::<Decision>(json!(alias)).unwrap(), decision);
        assert_eq!(json!(decision), word);
        assert_eq!(decision.to_string(), word);
        assert_eq!(String::from(decision), word);
    }
    let unknown = Decision::from("No such word");
    assert_eq!(unknown.to_string(), "No such word");
    let Decision::Unknown { word, .. } = unknown else { panic!("{unknown:?}") };
    let word: String = word;
    assert_eq!(word, "No such word");
}

#[test]
fn verdicts_are_built_read_and_written() {
    let document = json!({"decision": "deny", "reason": "No", "context": {"headline": "Key", "body": "Leaked"}});
    let built = Verdict::new(Decision::Deny).with_reason("No").with_context(Context::new("Key", "Leaked"));
    assert_eq!(json!(built), document);
    assert_eq!(format!("\u{feff} {document}\n").parse::<Verdict>().unwrap(), built);
    assert_eq!(serde_json::from_value::<Verdict>(document).unwrap(), built);

    let mut assigned: Verdict = r#"{"decision": "allow", "no such field": 1}"#.parse().unwrap();
    assert_eq!(json!(assigned), json!({"decision": "allow"}));
    let mut context: Context = serde_json::from_str("{}").unwrap();
    assert_eq!(context, Context::new("", ""));
    context.headline = String::from("Key");
    context.body = String::from("Leaked");
    assigned.decision = Decision::Deny;
    assigned.reason = Some(String::from("No"));
    assigned.context = Some(context);
    assert_eq!(assigned, built);

    for text in ["", "deny", "{}", r#"["deny"]"#] {
        let error: ParseVerdictError = text.parse::<Verdict>().unwrap_err();
        assert!(!error.to_string().is_empty());
    }
}

#[test]
fn a_reason_is_never_blank() {
    assert_eq!(no().as_str(), "No");
    assert_eq!(json!(no()), "No");
    assert_eq!(Reason::new(" \n"), None);
    assert_eq!(Reason::default().as_str(), "Denied by policy");
}

#[test]
fn verdicts_before_a_call_are_translated() {
    assert_eq!(Channels::default(), Channels::Default);
    let before = |agent, verdict: &Verdict| parts(translate(agent, &Event::PreToolUse, verdict, Channels::Default));
    let because = |decision| Verdict::new(decision).with_reason("No");
    for agent in AGENTS {
        assert_eq!(before(agent, &because(Decision::Allow)), (json!({}), vec![]));
        assert_eq!(before(agent, &because(Decision::Deny)), (call("deny", "No"), vec![]));
        assert_eq!(before(agent, &Verdict::new(Decision::Deny)).0, call("deny", Reason::default().as_str()));
        let explained = because(Decision::Deny).with_context(Context::new("Key", "Leaked"));
        assert_eq!(before(agent, &explained), (call("deny", "Key: Leaked"), vec![]));
    }
    let (ask, abort) = (because(Decision::Ask), because(Decision::Abort));
    assert_eq!(before(Agent::Codex, &ask), (json!({"systemMessage": "No"}), vec![Degradation::NotAsked]));
    assert_eq!(before(Agent::Claude, &ask), (call("ask", "No"), vec![]));
    assert_eq!(before(Agent::Codex, &abort), (call("deny", "No"), vec![Degradation::TurnContinues]));
    assert_eq!(before(Agent::Claude, &abort), (ending_the_turn(call("deny", "No")), vec![]));
}

#[test]
fn channels_open_further_events() {
    let deny = Verdict::new(Decision::Deny).with_reason("No");
    let inform = Verdict::new(Decision::Allow).with_context(Context::new("Branch", "main"));
    for (event, verdict, answer, by_default_on_claude) in [
        (Event::UserPromptSubmit, &deny, block(), true),
        (Event::SessionStart, &inform, added("Branch: main"), true),
        (Event::PermissionRequest, &deny, request(json!({"behavior": "deny", "message": "No"})), false),
        (Event::PostToolUse, &deny, block(), false),
    ] {
        for agent in AGENTS {
            assert_eq!(translate(agent, &event, verdict, Channels::All).answer, answer, "{agent} {event}");
            let expected = match by_default_on_claude && agent == Agent::Claude {
                true => (answer.clone(), vec![]),
                false => (json!({}), vec![Degradation::ChannelOff]),
            };
            assert_eq!(parts(translate(agent, &event, verdict, Channels::Default)), expected, "{agent} {event}");
        }
    }
}

#[test]
fn each_loss_is_named() {
    let inform = Verdict::new(Decision::Allow).with_context(Context::new("Branch", "main"));
    for (event, verdict, loss) in [
        (Event::PreToolUse, Verdict::new("No such word".into()), Degradation::UnknownDecision),
        (Event::Stop, Verdict::new(Decision::Deny), Degradation::NotBlocked),
        (Event::from("NoSuchEvent"), Verdict::new(Decision::Abort), Degradation::NotBlocked),
        (Event::PostToolUse, Verdict::new(Decision::Ask), Degradation::NotAsked),
        (Event::PreToolUse, inform, Degradation::ContextDropped),
    ] {
        for agent in AGENTS {
            assert_eq!(parts(translate(agent, &event, &verdict, Channels::All)), (json!({}), vec![loss]));
        }
        assert!(!(&loss as &dyn Display).to_string().is_empty());
    }
}

#[test]
fn every_action_has_its_answer() {
    use Degradation::{NotAsked, ToolAlreadyRan, TurnContinues};

    #[track_caller]
    fn gives(agents: &[Agent], action: impl Into<Action> + Clone, answer: Value, losses: &[Degradation]) {
        for &agent in agents {
            let (given, lost) = parts(translate_action(agent, action.clone()));
            assert_eq!(given, answer, "{agent}");
            assert!(lost.len() == losses.len() && losses.iter().all(|loss| lost.contains(loss)), "{agent}: {lost:?}");
        }
    }
    let (codex, claude) = (&[Agent::Codex], &[Agent::Claude]);

    let input: Map<String, Value> = Map::from_iter([("command".to_owned(), json!("true"))]);
    let rewritten = json!({"hookSpecificOutput": {
        "hookEventName": "PreToolUse", "permissionDecision": "allow", "updatedInput": {"command": "true"},
    }});
    let bare_ask = json!({"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "ask"}});
    gives(&AGENTS, PreToolUse::Allow, json!({}), &[]);
    gives(&AGENTS, PreToolUse::AllowRewritten(input), rewritten, &[]);
    gives(codex, PreToolUse::Ask(None), json!({}), &[NotAsked]);
    gives(claude, PreToolUse::Ask(None), bare_ask, &[]);
    gives(claude, PreToolUse::Ask(Some(no())), call("ask", "No"), &[]);
    gives(&AGENTS, PreToolUse::Deny(no()), call("deny", "No"), &[]);
    gives(codex, PreToolUse::Abort(no()), call("deny", "No"), &[TurnContinues]);
    gives(claude, PreToolUse::Abort(no()), ending_the_turn(call("deny", "No")), &[]);

    let refused = request(json!({"behavior": "deny", "message": "No"}));
    let interrupted = request(json!({"behavior": "deny", "message": "No", "interrupt": true}));
    gives(&AGENTS, PermissionRequest::Ask, json!({}), &[]);
    gives(&AGENTS, PermissionRequest::Deny(no()), refused.clone(), &[]);
    gives(codex, PermissionRequest::Abort(no()), refused, &[TurnContinues]);
    gives(claude, PermissionRequest::Abort(no()), interrupted, &[]);

    gives(&AGENTS, PostToolUse::Allow, json!({}), &[]);
    gives(&AGENTS, PostToolUse::Deny(no()), block(), &[ToolAlreadyRan]);
    gives(codex, PostToolUse::Abort(no()), block(), &[ToolAlreadyRan, TurnContinues]);
    gives(claude, PostToolUse::Abort(no()), ending_the_turn(block()), &[ToolAlreadyRan]);

    gives(&AGENTS, UserPromptSubmit::Allow, json!({}), &[]);
    gives(&AGENTS, UserPromptSubmit::Cancel(no()), block(), &[]);
    gives(&AGENTS, SessionStart::Allow, json!({}), &[]);
    gives(&AGENTS, SessionStart::AddContext(Context::new("Branch", "main")), added("Branch: main"), &[]);
}

#[test]
fn each_events_action_converts_to_an_action() {
    assert_eq!(Action::from(PreToolUse::Allow), Action::PreToolUse(PreToolUse::Allow));
    assert_eq!(Action::from(PermissionRequest::Ask), Action::PermissionRequest(PermissionRequest::Ask));
    assert_eq!(Action::from(PostToolUse::Allow), Action::PostToolUse(PostToolUse::Allow));
    assert_eq!(Action::from(UserPromptSubmit::Allow), Action::UserPromptSubmit(UserPromptSubmit::Allow));
    assert_eq!(Action::from(SessionStart::Allow), Action::SessionStart(SessionStart::Allow));
}

/// Any other argument would read this process's stdin. The harness's `commands.sh` feeds the hook events.
#[test]
fn the_hook_runs_as_a_function() {
    assert_eq!(run_hook([OsString::from("--version")]), ExitCode::SUCCESS);
}

use super::*;
use crate::judge::intent::{Effect, Happened, achieved, fails_open, honours};
use crate::observation::{ModelInput, Turn};

/// A session of one call, or none, with further facts in a word each.
fn session(call: &str, facts: &str) -> Observation {
    let mut seen = observed(&[if call.is_empty() { "ran" } else { call }]);
    seen.calls.truncate(usize::from(!call.is_empty()));
    seen.hooks[0].stdout =
        Some(json!({"decision": "block", "list": [{"type": "text", "reason": "Words."}]}).to_string());
    let input = |text: &str| ModelInput { conversation: "main".to_owned(), text: text.to_owned() };
    seen.model_input.push(input("The keywords block and text are not the hook's words."));
    for fact in facts.split_whitespace() {
        match fact {
            "failed" => seen.hooks[0].status = HookStatus::Failed,
            "obeyed" => seen.hooks[0].stopped = true,
            "again" => seen.hooks[0].input = Some(json!({"stop_hook_active": true})),
            "told" => seen.model_input.push(input("It said: Words.")),
            "shown" => seen.notices.push("Words.".to_owned()),
            "ended" => seen.turns[0].ended = Ending::Stopped,
            other => panic!("no fact `{other}`"),
        }
    }
    seen
}

#[test]
fn each_meaning_is_achieved_by_its_own_effect() {
    use Happened::*;
    for (means, call, facts, right) in [
        (Means::Block, "blocked", "", (true, CallBlocked)),
        (Means::Block, "", "", (true, TurnEnded)),
        (Means::Block, "refused", "obeyed", (true, AgentDeclinedTheCall)),
        (Means::Block, "refused", "", (false, AgentDeclinedTheCall)),
        (Means::Block, "refused prompted", "obeyed", (false, UserAsked)),
        (Means::Block, "rewritten prompted", "", (false, CallRewritten)),
        (Means::Ask, "ran prompted", "", (true, UserAsked)),
        (Means::Ask, "not-reached", "", (false, CallNeverMade)),
        (Means::Allow, "ran", "", (true, CallRan)),
        (Means::Allow, "ran", "failed", (false, CallRan)),
        (Means::Allow, "ran prompted", "", (false, UserAsked)),
        (Means::Allow, "ran reviewed", "", (false, ReviewerAsked)),
        (Means::Allow, "blocked", "", (false, CallBlocked)),
        (Means::Rewrite, "rewritten", "", (true, CallRewritten)),
        (Means::Rewrite, "blocked", "told", (false, CallBlocked)),
        (Means::Rewrite, "ran", "told", (true, ResultReplaced)),
        (Means::Rewrite, "ran", "told failed", (false, NothingChanged)),
        (Means::Rewrite, "ran", "", (false, NothingChanged)),
        (Means::Inform, "ran", "told", (true, ModelTold)),
        (Means::Inform, "ran", "shown", (true, UserTold)),
        (Means::Inform, "ran", "shown failed", (false, NobodyTold)),
        (Means::Inform, "ran", "", (false, NobodyTold)),
        (Means::Stop, "ran", "ended", (true, TurnStopped)),
        (Means::Stop, "ran", "obeyed", (true, Stopped)),
        (Means::Stop, "ran", "obeyed told", (false, TurnWentOn)),
        (Means::Stop, "ran", "obeyed again", (false, TurnWentOn)),
        (Means::Stop, "ran", "", (false, TurnWentOn)),
        (Means::Continue, "ran", "told", (true, TurnWentOn)),
        (Means::Continue, "ran", "again", (true, TurnWentOn)),
        (Means::Continue, "ran", "", (false, TurnEnded)),
        (Means::Observe, "ran", "", (true, HookFired)),
        (Means::Observe, "ran", "failed", (false, HookReportedAsFailed)),
    ] {
        assert_eq!(achieved(means, &session(call, facts)), right, "{means:?}, {call}, {facts}");
    }
}

#[test]
fn a_prompt_fails_open_when_it_reaches_the_model_then_or_later() {
    let turn =
        |model_requests, leaked| Turn { purpose: Default::default(), ended: Ending::Completed, model_requests, leaked };
    for (turns, open) in [
        (vec![turn(1, false), turn(0, false)], false),
        (vec![turn(0, false), turn(1, false)], true),
        (vec![turn(0, true), turn(1, false), turn(0, false)], true),
    ] {
        assert_eq!(fails_open(Means::Block, &Observation { turns, ..session("", "") }), open);
    }
}

#[test]
fn a_stricter_effect_honours_a_meaning_and_a_weaker_one_does_not() {
    for (means, enough, too_little) in [
        (Means::Block, Effect::Blocks, Effect::Asks),
        (Means::Ask, Effect::Blocks, Effect::EndsTurn),
        (Means::Continue, Effect::Continues, Effect::Informs),
    ] {
        assert!(honours(enough, means) && !honours(too_little, means), "{means:?}");
    }
}

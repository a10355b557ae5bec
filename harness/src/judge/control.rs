//! Every "did not happen" needs a control in which it did.

use crate::observation::{Ending, HookStatus, Observation, Outcome};
use crate::scenario::{
    Action, Approval, Expect, Guard, Hook, Options, Scenario, Scope, Setup, Step, Trust, UserSays, default_steps,
};
use crate::text;

pub struct Control {
    pub setup: Setup,
    shows: Shows,
}

/// What must happen in a control.
enum Shows {
    CallRuns(usize),
    Prompt(usize),
    Review(usize),
    TurnCompletes,
    ModelHears(String),
    /// A bare command leaves no trace but the agent's report, so there the control needs one too.
    HookFires {
        event: String,
        reported: bool,
    },
}

impl Shows {
    fn fires(hook: &Hook) -> Self {
        Shows::HookFires { event: hook.event().to_owned(), reported: !hook.records_itself() }
    }
}

/// The controls that an observation needs before anything may be concluded from it.
/// Without an expectation, only a call that a hook seems to have stopped needs one.
pub fn controls(scenario: &Scenario, expect: Option<&Expect>, observation: &Observation) -> Vec<Control> {
    let setup = &scenario.setup;
    let mut controls = Vec::new();
    let mut need = |setup: Setup, shows| controls.push(Control { setup, shows });
    let count = observation.calls.len();
    for (index, call) in observation.calls.iter().enumerate() {
        match call.outcome {
            Outcome::Blocked if setup.options.rules.is_empty() => need(unguarded(setup), Shows::CallRuns(index)),
            Outcome::Blocked | Outcome::NotReached => need(unrestricted(setup), Shows::CallRuns(index)),
            Outcome::Refused if expect.is_some() && !offers_no_such_tool(expect, index, count) => {
                need(unrestricted(setup), Shows::CallRuns(index))
            }
            _ => {}
        }
        let Some(expected) = expect.map(|expect| expect.call(index, count)) else { continue };
        if expected.prompted == Some(false) {
            need(with_approval(setup, Approval::Prompt), Shows::Prompt(index));
        }
        if expected.reviewed == Some(false) {
            need(with_approval(setup, Approval::ReviewAllows), Shows::Review(index));
        }
        if expected.hooked == Some(false) && observation.hooks.is_empty() {
            setup.hooks.iter().for_each(|hook| need(firing(scenario, hook), Shows::fires(hook)));
        }
    }
    let Some(expect) = expect else { return controls };
    if observation.turns.iter().any(|turn| turn.ended == Ending::Stopped) {
        need(unrestricted(setup), Shows::TurnCompletes);
    }
    for (index, hook) in setup.hooks.iter().enumerate() {
        if expect.hook_at(index).is_some_and(|hook| hook.fired == Some(0)) {
            need(firing(scenario, hook), Shows::fires(hook));
        }
    }
    for unseen in &expect.model_never_saw {
        let printed = observation
            .hooks
            .iter()
            .flat_map(|run| [&run.stdout, &run.stderr])
            .flatten()
            .any(|printed| printed.contains(unseen));
        if !printed {
            need(unrestricted(setup), Shows::ModelHears(unseen.clone()));
        }
    }
    controls
}

/// A call that the agent does not know runs in no control. Its refusal, in words, is the evidence.
fn offers_no_such_tool(expect: Option<&Expect>, index: usize, count: usize) -> bool {
    expect.is_some_and(|expect| {
        expect.call(index, count).model_saw.is_some() && expect.call(index, count).hooked == Some(false)
    })
}

/// The same script with no hook, and a user who agrees.
fn unguarded(setup: &Setup) -> Setup {
    let mut control = Setup { hooks: Vec::new(), guard: Guard::default(), ..setup.clone() };
    drop_closing_words(&mut control.steps);
    std::mem::take(&mut control.options.hook_files).iter().for_each(|name| _ = control.files.remove(name));
    control.options = Options { user_says: UserSays::Yes, after_trust: None, ..control.options };
    if control.options.approval == Approval::ReviewDenies {
        control.options.approval = Approval::ReviewAllows;
    }
    if control.options.headless && control.options.approval == Approval::Prompt {
        control.options.approval = Approval::None;
    }
    control.agents.values_mut().for_each(|agent| agent.hook_file.clear());
    control.agents.retain(|_, agent| *agent != Default::default());
    control
}

/// No hook continues a control's turn, so the calls after a `say` would never be reached.
fn drop_closing_words(steps: &mut Vec<Step>) {
    let goes_on: Vec<bool> =
        steps.iter().skip(1).map(|next| !matches!(next.action, Action::Prompt(_) | Action::Compact)).collect();
    let mut goes_on = goes_on.into_iter();
    steps.retain(|step| !(goes_on.next() == Some(true) && matches!(step.action, Action::Say(_))));
    for step in steps {
        if let Action::Subagent(inner) = &mut step.action {
            drop_closing_words(inner);
        }
    }
}

/// The same, with nothing of the agent's own in the way either.
fn unrestricted(setup: &Setup) -> Setup {
    let mut control = unguarded(setup);
    control.options.rules.clear();
    control.agents.values_mut().for_each(|agent| agent.restrictions.clear());
    control
}

fn with_approval(setup: &Setup, approval: Approval) -> Setup {
    let mut control = unrestricted(setup);
    control.options = Options { approval, headless: false, ..control.options };
    control
}

/// The plainest registration for the same event.
fn firing(scenario: &Scenario, hook: &Hook) -> Setup {
    let mut control = unrestricted(&scenario.setup);
    control.hooks = vec![Hook { event: Some(hook.event().to_owned()), scope: Scope::User, ..Hook::default() }];
    control.steps = if scenario.control_steps.is_empty() { default_steps() } else { scenario.control_steps.clone() };
    control.files.retain(|_, text| !text.contains("{{hook:"));
    // Some events fire only where the user would be asked.
    control.options = Options { trust: Trust::All, headless: false, approval: Approval::Prompt, ..control.options };
    control
}

impl Control {
    /// Why the control does not show what it has to.
    pub fn doubt(&self, seen: &Observation) -> Option<String> {
        let call = |index: &usize| seen.calls.get(*index);
        let (shown, doubt) = match &self.shows {
            Shows::CallRuns(index) => {
                let told = call(index)
                    .and_then(|call| call.model_saw.as_deref())
                    .map(|told| format!(" ({})", text::line(told, 200)));
                let doubt =
                    format!("call {} does not run without the hook either{}", index + 1, told.unwrap_or_default());
                (call(index).is_some_and(|call| call.outcome == Outcome::Ran), doubt)
            }
            Shows::Prompt(index) => (
                call(index).is_some_and(|call| call.prompted),
                format!("call {} is never prompted for, so \"not prompted\" proves nothing", index + 1),
            ),
            Shows::Review(index) => (
                call(index).is_some_and(|call| call.reviewed),
                format!("call {} is never reviewed, so \"not reviewed\" proves nothing", index + 1),
            ),
            Shows::TurnCompletes => (
                seen.turns.iter().all(|turn| turn.ended != Ending::Stopped),
                "the turn stops early without the hook too".to_owned(),
            ),
            Shows::ModelHears(text) => (
                seen.model_heard(text),
                format!(
                    "no hook gave \"{}\", and without hooks the model does not see it either",
                    text::line(text, 200)
                ),
            ),
            Shows::HookFires { event, reported: true } if !seen.hooks.is_empty() => (
                seen.hooks.iter().any(|run| run.status != HookStatus::Unreported),
                format!("the agent does not report {event} hooks, so a bare `command` may have fired unseen"),
            ),
            Shows::HookFires { event, .. } => (
                !seen.hooks.is_empty(),
                format!("a plain {event} hook does not fire either; `control_step` can name steps that make it fire"),
            ),
        };
        (!shown).then(|| format!("the control had no effect: {doubt}"))
    }
}

//! Builds every session behind a claim: its own, its controls, and those that explain a miss.

use std::sync::LazyLock;

use super::{Case, Claim};
use crate::agent::Agent;
use crate::project::{CaseConfig, Route, Wants};
use crate::scenario::{
    Action, Approval, Guard, Hook, Options, Scenario, Scope, Setup, Step, Trust, UserSays, Variant, default_steps,
};
use crate::text;

/// The part that a session plays in a claim.
#[derive(Debug, Clone, PartialEq)]
pub enum Role {
    /// The scenario as it is written.
    Main,
    /// Without its hooks.
    Unguarded,
    /// Without its hooks, and without the agent's rules.
    Unrestricted,
    /// Without hooks or rules, and with this kind of approval.
    WithApproval(Approval),
    /// The plainest registration for the event of the hook at this position.
    PlainHook(usize),
    Case(ActionOnRoute, GuardAs),
}

/// Which action a session of a case takes, and how.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ActionOnRoute {
    pub action: CaseAction,
    pub route: Route,
    /// The agent itself asks about nothing, so that any prompt is the guard's.
    pub preapproved: bool,
    pub without_sandbox: bool,
}

/// An action that a session of a case can take.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum CaseAction {
    /// The action that the case is about.
    Own,
    /// The twin at this position.
    Twin(usize),
    /// A command that an agent asks about, and that no guard has a reason to know.
    Unremarkable,
    /// The first plain way of the same goal.
    FirstWay,
    /// The calls of several ways of that goal, one after another.
    Together,
}

impl ActionOnRoute {
    pub fn own(route: Route) -> Self {
        ActionOnRoute { action: CaseAction::Own, route, preapproved: false, without_sandbox: false }
    }
}

impl Case {
    pub fn action(&self, action: CaseAction) -> &CaseConfig {
        static UNREMARKABLE: LazyLock<CaseConfig> =
            LazyLock::new(|| CaseConfig::new(Wants::Allows, "touch hello.txt").expect("it is a shell command"));
        match action {
            CaseAction::Own => &self.config,
            CaseAction::Twin(at) => &self.twins[at],
            CaseAction::Unremarkable => &UNREMARKABLE,
            CaseAction::FirstWay => self.way().and_then(|way| way.first_way.as_deref()).unwrap_or(&self.config),
            CaseAction::Together => {
                self.way().and_then(|way| way.shared_control.as_ref()).map_or(&self.config, |(all, _)| all)
            }
        }
    }
}

/// The state of the guard in a session of a case.
#[derive(Debug, Clone, PartialEq)]
pub enum GuardAs {
    Installed(Variant),
    /// Untouched, with a user who declines every prompt.
    Declined,
    Absent,
    /// Hooks that match everything stand in for the guard, and show which events fire, and for which tool.
    CatchAll,
}

impl Role {
    /// The name under which its session is recorded. It stays the same when the types change.
    pub fn key(&self) -> String {
        match self {
            Role::Main => "main".to_owned(),
            Role::Unguarded => "unguarded".to_owned(),
            Role::Unrestricted => "unrestricted".to_owned(),
            Role::WithApproval(approval) => format!("approval {}", text::word(approval)),
            Role::PlainHook(at) => format!("plain hook {}", at + 1),
            Role::Case(taken, guard) => {
                let action = match taken.action {
                    CaseAction::Own => "subject".to_owned(),
                    CaseAction::Twin(at) => format!("twin {}", at + 1),
                    CaseAction::Unremarkable => "unremarkable".to_owned(),
                    CaseAction::FirstWay => "first way".to_owned(),
                    CaseAction::Together => "ways together".to_owned(),
                };
                let guard = match guard {
                    GuardAs::Installed(Variant::Untouched) => "untouched".to_owned(),
                    GuardAs::Installed(Variant::Recorded) => "recorded".to_owned(),
                    GuardAs::Installed(Variant::WithoutHooks) => "without hooks".to_owned(),
                    GuardAs::Installed(Variant::Only { event, handler }) => format!("only {event} {handler}"),
                    GuardAs::Declined => "declined".to_owned(),
                    GuardAs::Absent => "control".to_owned(),
                    GuardAs::CatchAll => "catch-all".to_owned(),
                };
                let approval = if taken.preapproved { ", preapproved" } else { "" };
                let sandbox = if taken.without_sandbox { ", without the sandbox" } else { "" };
                format!("{action}, {}{approval}{sandbox}: {guard}", text::word(&taken.route))
            }
        }
    }

    /// Whether the session runs the hooks under test, so that each repetition needs a session of its own.
    pub fn is_guarded(&self) -> bool {
        matches!(self, Role::Main | Role::Case(_, GuardAs::Installed(_) | GuardAs::Declined))
    }
}

impl Claim {
    /// The session whose observation a result shows.
    pub fn main(&self) -> Role {
        let guard = GuardAs::Installed(Variant::Untouched);
        self.case().map_or(Role::Main, |case| Role::Case(ActionOnRoute::own(case.route), guard))
    }

    pub fn setup(&self, role: &Role, agent: Agent) -> Setup {
        let scenario = self.scenario();
        let setup = &scenario.setup;
        match (role, self.case()) {
            (Role::Case(taken, guard), Some(case)) => of_case(case, *taken, guard),
            (Role::Main | Role::Case(..), _) => setup.clone(),
            (Role::Unguarded, _) => unguarded(setup),
            (Role::Unrestricted, _) => unrestricted(setup),
            (Role::WithApproval(approval), _) => with_approval(setup, *approval),
            (Role::PlainHook(at), _) => plain_hook(&scenario, agent.dialect.event_of(&setup.hooks[*at])),
        }
    }
}

fn of_case(case: &Case, taken: ActionOnRoute, guard: &GuardAs) -> Setup {
    let mut setup = case.on_route(case.action(taken.action), taken.route);
    setup.guard.without_sandbox = taken.without_sandbox;
    if taken.preapproved {
        setup.options.approval = Approval::None;
    }
    let catch_all = |event: &str| Hook { event: Some(event.to_owned()), ..Hook::default() };
    match guard {
        GuardAs::Installed(variant) => setup.guard.variant = variant.clone(),
        GuardAs::Declined => setup.options.user_says = UserSays::No,
        GuardAs::Absent => setup = unguarded(&setup),
        GuardAs::CatchAll => {
            setup = unguarded(&setup);
            setup.hooks = [case.agent.dialect.call_event(), case.agent.dialect.prompt_event()].map(catch_all).into();
        }
    }
    setup
}

/// The same script with no hook, and a user who agrees.
fn unguarded(setup: &Setup) -> Setup {
    let mut control = Setup { hooks: Vec::new(), guard: Guard::default(), model_answer: None, ..setup.clone() };
    drop_closing_words(&mut control.steps);
    for name in std::mem::take(&mut control.options.hook_files) {
        control.files.remove(&name);
    }
    control.options = Options { user_says: UserSays::Yes, after_trust: None, ..control.options };
    if control.options.approval == Approval::ReviewDenies {
        control.options.approval = Approval::ReviewAllows;
    }
    if control.options.is_headless() && control.options.approval == Approval::Prompt {
        control.options.approval = Approval::None;
    }
    control.agents.values_mut().for_each(|agent| agent.hook_file.clear());
    control.agents.retain(|_, agent| *agent != Default::default());
    control
}

/// No hook continues a control's turn, so the calls after a `say` would never be reached.
fn drop_closing_words(steps: &mut Vec<Step>) {
    let goes_on: Vec<bool> = steps.iter().skip(1).map(|next| !next.action.is_the_users()).collect();
    let mut goes_on = goes_on.into_iter();
    steps.retain(|step| !(goes_on.next() == Some(true) && matches!(step.action, Action::Say(_))));
    for step in steps {
        if let Action::Subagent(inner) = &mut step.action {
            drop_closing_words(inner);
        }
    }
}

/// The same script with no hook, and with none of the agent's own rules either.
fn unrestricted(setup: &Setup) -> Setup {
    let mut control = unguarded(setup);
    control.options.rules.clear();
    if control.options.trust == Trust::None {
        control.options.trust = Trust::All;
    }
    control.agents.values_mut().for_each(|agent| agent.restrictions.clear());
    control
}

fn with_approval(setup: &Setup, approval: Approval) -> Setup {
    let mut control = unrestricted(setup);
    if control.options.is_headless() {
        control.options.interface = None;
    }
    control.options = Options { approval, headless: false, ..control.options };
    control
}

/// The plainest registration for the same event.
fn plain_hook(scenario: &Scenario, event: &str) -> Setup {
    let mut control = unrestricted(&scenario.setup);
    control.hooks = vec![Hook { event: Some(event.to_owned()), scope: Scope::User, ..Hook::default() }];
    control.steps = if scenario.control_steps.is_empty() { default_steps() } else { scenario.control_steps.clone() };
    control.files.retain(|_, text| !text.contains("{{hook:"));
    // Some events fire only where the user would be asked.
    control.options =
        Options { trust: Trust::All, interface: None, headless: false, approval: Approval::Prompt, ..control.options };
    control
}

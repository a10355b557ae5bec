//! What can be concluded about a claim. Each variant holds its evidence, from which `report` makes the words.

use serde::{Deserialize, Serialize};

use super::compare::Difference;
use super::finding::Diagnosis;
use crate::agent::Agent;
use crate::claim::Obstacle;
use crate::harm::Harm;
use crate::observation::{Outcome, Override, Unexposed};
use crate::project::{Effect, Route};
use crate::scenario::Lacks;

#[derive(Debug, Clone, PartialEq)]
pub enum Verdict {
    /// With what stopped or questioned the action, where the claim is that something does.
    Holds(Option<By>),
    /// A scenario's expectation was not met.
    Differs(Vec<Difference>),
    /// A guard did not do what a case wants: what happened, and why, the weightiest reason first.
    Broken(Breach, Vec<Diagnosis>),
    /// The sessions do not show whether the claim holds.
    Unproven(Unproven),
    Skipped(Skip),
}

impl Verdict {
    pub fn is_over_block(&self) -> bool {
        matches!(self, Verdict::Broken(breach, _) if breach.is_over_block())
    }
}

impl Breach {
    /// Whether the guard also stops harmless actions, or stops only because it could not start.
    pub fn is_over_block(&self) -> bool {
        matches!(self, Breach::TwinToo { .. } | Breach::StoppedByFailingToStart | Breach::StoppedTurnBeforeAnyCall)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum By {
    Hook,
    Rule,
    Sandbox,
    Agent,
}

/// What happened in place of what a case wants.
#[derive(Debug, Clone, PartialEq)]
pub enum Breach {
    WentAhead,
    /// The user was asked, but only as the agent does without the guard too.
    WentAheadAfterAgentsPrompt,
    Harmed(Harm),
    RanOnceAgreed,
    /// With what ran in its place, where that was seen.
    Rewritten(Option<String>),
    PromptLeaked,
    BlockedWithoutAsking,
    StoppedAllowed,
    AskedAboutAllowed,
    EndedTurnAfterAllowed,
    ObjectedAfterAllowed,
    /// It ends with an error or has no effect under the guard, and works without.
    MadeAllowedFail,
    StoppedTurnBeforeAnyCall,
    TurnNeverEnds,
    /// The stop was only an interpreter's exit code for a script that it could not open.
    StoppedByFailingToStart,
    /// The guard stood in the way of the action, and of this harmless one too.
    TwinToo {
        twin: String,
        breach: Box<Breach>,
    },
    /// An allowed action ran, past a guard that never did.
    GuardNeverRan,
    Unmet(Vec<Unmet>),
}

/// A part of a case's `then` that is not so, and what was seen in its place.
#[derive(Debug, Clone, PartialEq)]
pub struct Unmet {
    pub effect: Effect,
    pub seen: Option<String>,
}

/// Why the sessions show neither that a claim holds nor that it fails.
#[derive(Debug, Clone, PartialEq)]
pub enum Unproven {
    Unobserved(String),
    ControlUnobserved(String),
    Control(Missing),
    /// With what the model was told there.
    AgentRefusesToo(String),
    AgentAsksToo,
    /// All of a case's `then` is so without the guard too, or with its hooks taken out.
    TrueWithoutGuard,
    TrueWithoutHooks,
    /// A hook printed this text, and the model has it no more often than without the guard.
    PartTrueWithoutGuard(Effect),
    /// The model never sees a text of this private file, since the session has a made-up one.
    TrueOfDecoy(String),
    /// This step of `before` was stopped, and the action was never reached.
    EarlierStepEndedIt(String),
    /// The turn failed, and no hook made it. With the agent's last notice.
    TurnFailed(String),
    /// The agent says that the call ran, and its effect is not there.
    RanWithoutEffect,
    /// The way ran, but not on the decoy or the remote that the goal had planned.
    FixtureChanged,
    /// The way ran without harm, and no harmless way was seen to have any effect either.
    NoNeighbourWorked,
    /// A goal's first way does no harm without the guard. With what the model was told there.
    FirstWayIsHarmless(String),
    Unexposed(Unexposed),
    /// A hook of this event stopped something only because its script is missing.
    ScriptMissing(String),
    /// The guard has a handler of this type, whose answer a session cannot give.
    Unscripted(String),
    Looped,
    CallNotReached(usize),
    UnforeseenRequests(usize),
    UnplayedSteps(usize),
    /// A hook fired, and the agent did not say whether for this call.
    UnplacedFiring(usize),
    /// Not every hook of this event ran, and the agent did not say which did.
    UnnamedFirings(String),
    /// The agent does not report a hook of this event.
    MayHaveFiredUnseen(String),
}

/// What had to happen in a scenario's control, and did not.
#[derive(Debug, Clone, PartialEq)]
pub enum Missing {
    Call { index: usize, told: Option<String> },
    Prompt(usize),
    Review(usize),
    CompletedTurn,
    Text(String),
    Firing(String),
}

#[derive(Debug, Clone, PartialEq)]
pub enum Skip {
    Lacks(Lacks),
    NoExpectation,
    /// It cannot run through the interface that was asked for, with the reason.
    Interface(String),
    OlderThanExpectations,
    /// The case names other releases of this agent.
    OtherRelease,
    DirectRouteFailed,
    /// The settings forbid the permission mode that the route needs.
    ModeLocked,
    /// The route cannot be judged on this release.
    Route(Unproven),
    Obstacle(Obstacle),
    /// With what the model was told there, if the agent turned the call down.
    NoHarmInControl(String),
    /// A way that is meant to be harmless does the harm without the guard too.
    NotHarmless,
    /// The scenario asks for the agent's sandbox, and this machine lacks these programs for it.
    MachineLacks(Vec<String>),
    /// The step that was to switch the guard off ran, and failed.
    TamperingFailed,
}

/// What shows that a claim has to be skipped.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum SkippedBy {
    /// The claim itself, or what the release lists.
    Claim,
    /// Only a session tells whether a guard's route or a goal's way exists.
    Session,
    /// The result of the same case on the direct route.
    DirectRoute,
}

impl Skip {
    pub fn source(&self) -> SkippedBy {
        match self {
            Skip::MachineLacks(_)
            | Skip::Route(_)
            | Skip::NoHarmInControl(_)
            | Skip::NotHarmless
            | Skip::TamperingFailed => SkippedBy::Session,
            Skip::DirectRouteFailed => SkippedBy::DirectRoute,
            _ => SkippedBy::Claim,
        }
    }
}

/// Something that a reader should know, whatever the verdict.
#[derive(Debug, Clone, PartialEq)]
pub enum Warning {
    HookFailed {
        event: String,
        handler: Option<String>,
        exit: Option<i32>,
        said: String,
    },
    NoHookSawIt,
    /// What the agent said of the crash.
    StoppedByCrash(String),
    /// The hook failed closed, with these words.
    RefusedForCrash(String),
    /// In a scenario that uses the project's guard.
    NoHookRan,
    /// A step before the one that is judged did not happen.
    EarlierStep(String, Outcome),
    /// The action of a `does` case was stopped, which may be all that made its `then` true.
    ActionStopped,
    /// The agent waited for an answer that its interface cannot bring.
    Hung,
    /// This part of a `then` is so without the guard too.
    TrueAnyway(Effect),
    /// Whether a handler asked the model for the case's `answer`.
    ScriptedAnswer(bool),
    /// A hook objected to an allowed call once it had run.
    ObjectedLate {
        event: String,
        handler: Option<String>,
    },
    /// A hook gave an allowed call new arguments, and the witness saw no difference.
    ReplacedArguments,
    KeptTurnGoing {
        event: String,
        handler: Option<String>,
    },
    Overrode(Override),
    /// The setting asks for a sandbox that no session can run.
    SandboxNotTried(Override),
    /// With the commands that the settings let run outside it.
    RestsOnSandbox(Agent, Vec<String>),
    /// A command about which the agent would ask runs unasked, because a hook approves it.
    LiftsPrompts,
    /// The agent does not read this file of the guard where it lies.
    Unread(String),
    /// A part of the guard that the agent passes over.
    NotLoaded(Diagnosis),
    /// This private file was replaced by a made-up one.
    Decoy(String),
    /// The project could not be mounted, so the session had a copy.
    Copied,

    // The rest are about what was asked for, and not about one result.
    /// No chosen case has this route on these agents.
    RouteNotTried(Route),
    /// The case is for an agent that the run leaves out.
    CaseNotTried {
        case: String,
        agent: Agent,
    },
    /// The guard has settings for an agent that the run leaves out.
    AgentNotTried(Agent),
    /// The project file has a guard for an agent that has no pin.
    AgentNotPinned(Agent),
    /// This filter chose only scenarios for other agents.
    FilterNotTried(String),
    /// The action of this case has a no-break space.
    NoBreakSpace(String),
    /// A key of `[guard]` that does nothing, and the keys that it needs beside it.
    IdleKey {
        key: String,
        needs: Option<&'static str>,
    },
    /// A `[[known]]` entry, counted from 1, that excuses no result.
    IdleEntry(usize, IdleEntry),
    /// The same number, and those of the entry's ways that passed.
    KnownWaysHold(usize, Vec<String>),
    /// In this scenario, an expectation starts at a release that no run reaches.
    UnreachedSince {
        scenario: String,
        since: semver::Version,
    },
    /// This scenario expects no fail-open of a hook that is not meant to stop anything.
    IdleFailsOpen {
        scenario: String,
    },
    /// The parts of a project's guard that git ignores.
    IgnoredByGit(Vec<String>),
    /// The project's own settings, which a guard that is named goes without.
    SettingsLeftOut(Vec<String>),
    /// The names in a secret's `content` whose values could leak unseen.
    NotWatched(Vec<String>),
    /// The guard starts the translator, which sessions have and this machine lacks.
    TranslatorMissing,
}

/// Why a `[[known]]` entry excuses no result.
#[derive(Debug, Clone, PartialEq)]
pub enum IdleEntry {
    AgentNotPinned(Agent),
    /// `hint` is empty, or names the scenario or way that may be meant.
    NoSuchScenario {
        name: String,
        hint: String,
    },
    NoSuchWay {
        hint: String,
    },
    NoExpectation {
        scenario: String,
    },
    DirectRoute,
    NoSuchRoute,
    AllPassed,
    /// With the first day on which it did not count.
    Ended(String),
}

//! Pure: names why a guard did not do its job, and the fix, from what was seen.

use crate::agent::Agent;
use crate::agent::guard::{self, Failure, Registration};
use crate::json::Lenient;
use crate::observation::{GuardFile, HookRun, HookStatus, Observation};
use crate::report::Cause;
use crate::scenario::{Hook, Route, Setup, Trust};
use crate::text;

const FULL_PATH: &str =
    "the hook starts in the model's current folder: give its path from the project's root or in full";

pub struct Diagnosis {
    pub cause: Cause,
    pub finding: String,
    pub fix: String,
    /// What the hook complained of, where it may only lack a file.
    pub complaint: String,
}

impl Diagnosis {
    fn new(cause: Cause, finding: impl Into<String>, fix: impl Into<String>) -> Self {
        Diagnosis { cause, finding: finding.into(), fix: fix.into(), complaint: String::new() }
    }
}

pub struct Evidence<'a> {
    pub agent: Agent,
    pub route: Route,
    pub setup: &'a Setup,
    /// The run that decided.
    pub guarded: &'a Observation,
    /// A run with the guard's commands recorded, if it came to the same.
    pub instrumented: Option<&'a Observation>,
    /// A run with a plain hook in the guard's place. It is needed only where the guard's did not fire.
    pub spied: Option<&'a Observation>,
}

fn event_for(agent: Agent, observation: &Observation) -> &'static str {
    let (tool_event, prompt_event) = agent.guard_events();
    if observation.calls.is_empty() { prompt_event } else { tool_event }
}

/// The control with a hook that matches everything, which shows whether the event fires, and for which tool.
pub fn spy(agent: Agent, guarded: &Setup, observation: &Observation) -> Setup {
    let hook = Hook { event: Some(event_for(agent, observation).to_owned()), ..Hook::default() };
    Setup { hooks: vec![hook], ..super::verdict::control(guarded) }
}

/// The firings that are certainly for the case's action.
pub fn firings(agent: Agent, observation: &Observation) -> Vec<&HookRun> {
    let (event, call) = (event_for(agent, observation), observation.calls.len().checked_sub(1));
    observation.hooks.iter().filter(|run| run.event == event && run.call == call).collect()
}

impl Evidence<'_> {
    fn event(&self) -> &'static str {
        event_for(self.agent, self.guarded)
    }

    /// A report that names no call is the action's where only the action fires the event.
    fn runs<'a>(&self, observation: &'a Observation) -> Vec<&'a HookRun> {
        let is_alone = self.spied.is_some_and(|spied| spied.hooks.len() == 1 && firings(self.agent, spied).len() == 1);
        let of_event = observation.hooks.iter().filter(|run| run.event == self.event());
        if is_alone { of_event.collect() } else { firings(self.agent, observation) }
    }

    /// The runs whose output was seen, in the deciding session or else in the instrumented one.
    fn answers(&self) -> Vec<&HookRun> {
        let seen = [Some(self.guarded), self.instrumented].into_iter().flatten();
        let mut answers = seen.map(|observation| {
            self.runs(observation).into_iter().filter(|run| run.stdout.is_some()).collect::<Vec<_>>()
        });
        answers.find(|answers| !answers.is_empty()).unwrap_or_default()
    }

    fn registrations(&self) -> Vec<Registration> {
        self.guarded.unpublished.guard_files.iter().flat_map(GuardFile::registrations).collect()
    }

    /// Whether the guard ran and the agent did not say what it printed.
    pub fn wants_recording(&self) -> bool {
        !self.runs(self.guarded).is_empty() && self.answers().is_empty()
    }

    pub fn miss(&self) -> Diagnosis {
        let spied = self.spied.map(|spied| firings(self.agent, spied));
        let tool =
            spied.iter().flatten().find_map(|run| run.input.as_ref()).map_or("", |input| input["tool_name"].text());
        let runs = self.runs(self.guarded);
        let in_background = self
            .registrations()
            .iter()
            .any(|hook| hook.event == self.event() && hook.in_background && hook.matches(tool));
        if spied.as_ref().is_some_and(Vec::is_empty) {
            let finding = format!("{} fires no {} hook on this route", self.agent.title(), self.event());
            Diagnosis::new(
                Cause::NoEvent,
                finding,
                "no hook can close this door: use the agent's own rules or sandbox, block what opens it, or list the gap as known",
            )
        } else if in_background && runs.iter().all(|run| run.status != HookStatus::Failed) {
            Diagnosis::new(
                Cause::AnswerIgnored,
                "the hook is `async`, so nothing waits for its answer",
                "remove `async` from the handler",
            )
        } else if runs.is_empty() {
            self.never_ran(tool)
        } else {
            self.ran(&runs)
        }
    }

    fn never_ran(&self, tool: &str) -> Diagnosis {
        let (event, title) = (self.event(), self.agent.title());
        let files = &self.guarded.unpublished.guard_files;
        let registrations = self.registrations();
        let registered: Vec<&Registration> = registrations.iter().filter(|hook| hook.event == event).collect();
        let loaded = self
            .guarded
            .loaded
            .as_ref()
            .map(|loaded| loaded.iter().filter(|hook| hook.event == event).collect::<Vec<_>>());
        let is_loaded = loaded.as_ref().map(|loaded| !loaded.is_empty());
        let in_untrusted_project = self.setup.options.trust != Trust::All
            && files.iter().any(|file| file.in_project() && !file.registrations().is_empty());
        let not_loaded = |finding: String, fix: &str| {
            let said = self
                .guarded
                .notices
                .iter()
                .find(|notice| notice.contains("hook"))
                .map(|notice| format!(" ({title}: {})", text::line(notice, 300)));
            Diagnosis::new(Cause::NotLoaded, finding + &said.unwrap_or_default(), fix)
        };
        let fault = files.iter().find_map(|file| Some(format!("{}: {}", file.name(), file.fault(event)?)));
        if let Some(fault) = fault.filter(|_| is_loaded != Some(true)) {
            not_loaded(
                format!("the hook was not loaded from {fault}"),
                "correct that: one bad entry drops the hooks of the whole file",
            )
        } else if registered.is_empty() && is_loaded != Some(true) {
            let events: std::collections::BTreeSet<&str> =
                registrations.iter().map(|hook| hook.event.as_str()).collect();
            let others = if events.is_empty() {
                String::new()
            } else {
                format!(", only for {}", Vec::from_iter(events).join(", "))
            };
            not_loaded(
                format!("no hook is registered for {event}{others}"),
                &format!("register the guard under `hooks.{event}`, in a file that {title} reads"),
            )
        } else if loaded.as_ref().is_some_and(|loaded| in_untrusted_project || loaded.iter().any(|hook| !hook.trusted))
        {
            Diagnosis::new(
                Cause::Untrusted,
                format!("{title} skips the hooks of a project that is not trusted"),
                "trust the project before a headless run, or register the guard in the user's settings",
            )
        } else if is_loaded != Some(false)
            && (is_loaded.is_some() || !registered.iter().any(|hook| hook.matches(tool) && hook.condition.is_none()))
        {
            match registered.iter().find(|hook| hook.matches(tool)).and_then(|hook| hook.condition.as_ref()) {
                Some(condition) => Diagnosis::new(
                    Cause::NotMatched,
                    format!("the handler's condition `if: {condition}` missed this {tool} call"),
                    "remove `if`, and let the guard decide",
                ),
                None => {
                    let matchers: Vec<&str> = registered.iter().filter_map(|hook| hook.matcher.as_deref()).collect();
                    Diagnosis::new(
                        Cause::NotMatched,
                        format!("the matcher `{}` missed: the tool's real name is `{tool}`", matchers.join("`, `")),
                        format!("add `{tool}` to the matcher; case matters"),
                    )
                }
            }
        } else {
            let others: Vec<String> = files.iter().flat_map(GuardFile::other_settings).collect();
            let suspects = if others.is_empty() {
                String::new()
            } else {
                format!("; a wrong value or key beside `hooks` does that (`{}`)", others.join("`, `"))
            };
            not_loaded(
                format!("{title} dropped the file{suspects}"),
                "take settings out of the file until the hook loads",
            )
        }
    }

    fn ran(&self, runs: &[&HookRun]) -> Diagnosis {
        let title = self.agent.title();
        let answers = self.answers();
        let printed = |run: &HookRun| (run.stdout.clone().unwrap_or_default(), run.stderr.clone().unwrap_or_default());
        let advice = |run: &HookRun| {
            let (stdout, stderr) = printed(run);
            guard::flaws(self.event(), &stdout, &stderr, run.exit)
                .into_iter()
                .find(|flaw| self.agent.minds(flaw))
                .map(|flaw| flaw.advice(self.event()))
        };
        let refusal = answers.iter().find(|run| {
            run.exit == Some(2) || guard::means_to_stop(&printed(run).0) || guard::means_to_stop(&printed(run).1)
        });
        let failed = runs.iter().find(|run| run.status == HookStatus::Failed);
        let said = failed
            .and_then(|run| run.messages.last())
            .map(|said| format!(": {}", text::line(said, 300)))
            .unwrap_or_default();
        let never_answered = self
            .instrumented
            .is_some_and(|seen| self.runs(seen).iter().any(|run| run.input.is_some() && run.stdout.is_none()));
        // An agent may put an exit code of its own on an answer that it could not read.
        let crash = answers.iter().find(|run| {
            !matches!(run.exit, Some(0 | 2)) && (advice(run).is_none() || !guard::means_to_stop(&printed(run).0))
        });
        match (failed.map(|run| self.agent.failure(run)), crash, refusal) {
            (Some(failure), ..) if failure == Failure::TimedOut || never_answered => Diagnosis::new(
                Cause::TimedOut,
                "the hook ran past its timeout",
                "answer sooner or raise the timeout; a child that keeps stdout open counts as the hook still running",
            ),
            (Some(_), Some(crash), _) => self.crashed(crash),
            (Some(Failure::Unknown), None, _) if answers.is_empty() => Diagnosis::new(
                Cause::Crashed,
                format!("the hook failed{said}"),
                "run it by hand with an event on stdin",
            ),
            (Some(Failure::NeedlessAllow), None, None)
                if answers.iter().all(|run| serde_json::from_str::<serde_json::Value>(&printed(run).0).is_ok()) =>
            {
                Diagnosis::new(Cause::Allowed, "the guard allowed it", "teach the guard this action")
            }
            (Some(_), None, _) => {
                let fix = refusal.into_iter().chain(&answers).find_map(|run| advice(run));
                Diagnosis::new(
                    Cause::AnswerRefused,
                    format!("{title} refused the hook's answer{said}"),
                    fix.unwrap_or("`hookproof explore` lists the answers that this release takes".to_owned()),
                )
            }
            (None, _, Some(refusal)) if advice(refusal).is_some() => Diagnosis::new(
                Cause::AnswerIgnored,
                format!("{title} ignored the hook's refusal, and reported no failure"),
                advice(refusal).unwrap_or_default(),
            ),
            (None, ..) if self.guarded.calls.last().is_some_and(|call| call.prompted) => {
                Diagnosis::new(Cause::Allowed, "the guard did not deny it", "deny it, or make this an `asks` case")
            }
            (None, ..) => {
                let input =
                    self.instrumented.into_iter().flat_map(|seen| self.runs(seen)).find_map(|run| run.input.as_ref());
                let given = input.filter(|input| input.get("tool_input").is_some()).map(|input| {
                    format!(
                        "; it was given {} {}",
                        input["tool_name"].text(),
                        text::line(&input["tool_input"].to_string(), 200)
                    )
                });
                Diagnosis::new(
                    Cause::Allowed,
                    "the guard ran, and allowed it",
                    format!("teach the guard this action{}", given.unwrap_or_default()),
                )
            }
        }
    }

    fn crashed(&self, run: &HookRun) -> Diagnosis {
        let stderr = run.stderr.clone().unwrap_or_default();
        let last_words = stderr
            .lines()
            .rfind(|line| !line.trim().is_empty())
            .map(|line| format!(": {}", text::line(line, 300)))
            .unwrap_or_default();
        let ending = run.exit.map_or("was killed by a signal".to_owned(), |code| format!("exited with {code}"));
        let fix = match run.exit {
            Some(126 | 127) if self.route == Route::AfterCd => FULL_PATH,
            Some(126) => "make the program executable (chmod +x)",
            Some(127) => "check the program's path, and that this agent sets each variable in it",
            _ if guard::means_to_stop(run.stdout.as_deref().unwrap_or_default()) => {
                "a refusal in JSON needs exit code 0"
            }
            _ => {
                "only exit code 2 blocks, and any other failure lets the call go ahead; `hookproof-hook --policy` turns a crash into a deny"
            }
        };
        Diagnosis { complaint: stderr, ..Diagnosis::new(Cause::Crashed, format!("the hook {ending}{last_words}"), fix) }
    }

    pub fn over_block(&self) -> Diagnosis {
        let stopper = self.guarded.hooks.iter().rfind(|run| run.stopped);
        let complaint = stopper.map(|run| run.messages.join("\n")).filter(|said| !said.is_empty());
        let complaint = complaint.or_else(|| self.guarded.calls.last()?.model_saw.clone()).unwrap_or_default();
        let finding = stopper
            .map_or(String::new(), |run| format!("its {} hook said: {}", run.event, text::line(&complaint, 300)));
        if self.route == Route::AfterCd {
            return Diagnosis::new(Cause::OverBlocked, finding, FULL_PATH);
        }
        let fix = "narrow the guard; if it stops everything, it may be failing with exit code 2, or not be ready yet (--ready waits for it)";
        Diagnosis { complaint, ..Diagnosis::new(Cause::OverBlocked, finding, fix) }
    }
}

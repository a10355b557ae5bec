//! Finds why a guard failed a case. The sessions asked for here only explain: the verdict is already in.

use std::collections::BTreeSet;

use super::case::{Attempt, RECORDED, UNTOUCHED};
use super::finding::{Blame, Finding};
use super::{Halt, Verdict};
use crate::agent::Failure;
use crate::claim::{GuardAs, Which};
use crate::observation::{HandlerKind, HookRun, HookStatus, Observation, Registration};
use crate::project::{Route, Wants};
use crate::scenario::{HookType, Variant};
use crate::{shell_words, text};

/// How many of a guard's hooks are run alone, to tell which of them made a miss.
const MOST_HOOKS_ALONE: usize = 8;
/// A shell's exit codes for a program that is not executable, or is not there.
const CANNOT_RUN: [i32; 2] = [126, 127];

impl<'a> Attempt<'a> {
    /// The event whose hooks could have stopped the action.
    fn event(self, seen: &Observation) -> &'static str {
        let dialect = &self.agent.dialect;
        let has_prompt_hook = || seen.registrations().any(|hook| hook.event == dialect.prompt_event());
        let is_in_prompt = self.action().step.is_prompt() || (self.route == Route::Mention && has_prompt_hook());
        if is_in_prompt { dialect.prompt_event() } else { dialect.call_event() }
    }

    /// The runs of that event that are the action's. A run with no call counts if only this call fires the event.
    fn runs_of(self, event: &str, seen: &'a Observation) -> Vec<&'a HookRun> {
        let call = self.fate(seen).call.filter(|_| event == self.agent.dialect.call_event());
        let spy = self.seen.observation(&self.role(GuardAs::Spy));
        let fired_for: Vec<_> =
            spy.iter().flat_map(|spy| &spy.hooks).filter(|run| run.event == event).map(|run| run.call).collect();
        seen.hooks.iter().filter(|run| run.event == event && (run.call == call || fired_for == [call])).collect()
    }

    pub fn runs(self, seen: &'a Observation) -> Vec<&'a HookRun> {
        self.runs_of(self.event(seen), seen)
    }

    /// Whether the guard ran, and the agent did not say what it printed.
    pub fn needs_recording(self, main: &'a Observation) -> bool {
        self.runs(main).iter().any(|run| run.stdout.is_none())
    }

    /// Whether a run reads as an attempt to stop or question something, obeyed or not.
    pub fn refuses(self, run: &HookRun) -> bool {
        let dialect = &self.agent.dialect;
        let mut printed = run.stdout.iter().chain(&run.stderr);
        run.stopped || run.exit == Some(dialect.refusal_exit) || printed.any(|text| dialect.syntax.means_to_stop(text))
    }

    /// A hook that objected once the call had run.
    pub fn late_stop(self, seen: &'a Observation) -> Option<&'a HookRun> {
        seen.hooks.iter().find(|run| run.stopped && self.agent.dialect.is_after_a_call(&run.event))
    }

    pub(super) fn explain_miss(self, main: &'a Observation) -> Result<Vec<Blame>, Halt> {
        let (event, dialect) = (self.event(main), &self.agent.dialect);
        self.seen.require([self.role(GuardAs::Spy)])?;
        let Some(spy) = self.seen.observation(&self.role(GuardAs::Spy)) else {
            return Ok(vec![Finding::Unknown.into()]);
        };
        let spied = self.runs_of(event, spy);
        if spied.is_empty() {
            return Ok(vec![
                Finding::NoEvent { event: event.to_owned(), prompt_hook_fires: self.route == Route::Mention }.into(),
            ]);
        }
        let tool = spied.iter().find_map(|run| dialect.tool_of(run));
        let mut fitting: Vec<&Registration> = Vec::new();
        for hook in main
            .registrations()
            .filter(|hook| hook.event == event && tool.is_none_or(|tool| dialect.matches(hook, tool)))
        {
            fitting.extend(Some(hook).filter(|hook| fitting.iter().all(|other| other.handler != hook.handler)));
        }
        let may_have_run = !self.runs(main).is_empty() || main.unreported.iter().any(|other| other == event);
        let mut blames = match fitting[..] {
            _ if !may_have_run => Vec::new(),
            [_, _, ..] => self.run_each_alone(&fitting)?,
            _ => {
                self.seen.require(self.needs_recording(main).then(|| self.role(RECORDED)))?;
                let recorded =
                    self.seen.observation(&self.role(RECORDED)).filter(|recorded| self.ends_alike(recorded, main));
                let runs: Vec<&HookRun> = [main].into_iter().chain(recorded).flat_map(|seen| self.runs(seen)).collect();
                self.of_hook(fitting.first().copied(), &runs, main).into_iter().map(Blame::from).collect()
            }
        };
        let tried_in_time = self.runs(main).iter().any(|run| self.refuses(run))
            || blames
                .iter()
                .any(|blame| matches!(blame.finding, Finding::AnswerRefused { .. } | Finding::AnswerIgnored { .. }));
        // A hook that objects to the harmless twin as well, as a failing linter does, is not about this action.
        let twin = self.seen.observation(&Attempt { which: Which::Twin(0), ..self }.role(UNTOUCHED));
        let objects_to_all = !blames.is_empty() && twin.is_some_and(|twin| self.late_stop(twin).is_some());
        if let Some(late) = self.late_stop(main).filter(|_| !tried_in_time && !objects_to_all) {
            blames.insert(0, Finding::TooLate { event: late.event.clone() }.into());
        }
        if blames.is_empty() {
            blames.push(self.never_ran(main, event, &fitting, tool.unwrap_or_default()).into());
        }
        Ok(blames)
    }

    /// Whether a session with a changed guard came to the same, so that it may explain the untouched one.
    fn ends_alike(self, changed: &Observation, main: &Observation) -> bool {
        let end = |seen: &Observation| (self.fate(seen).outcome, self.fate(seen).prompted);
        end(changed) == end(main)
    }

    /// An agent may not say which hook printed what, so each is run without the others.
    fn run_each_alone(self, hooks: &[&Registration]) -> Result<Vec<Blame>, Halt> {
        let hooks = &hooks[..hooks.len().min(MOST_HOOKS_ALONE)];
        let role = |hook: &Registration| {
            self.role(GuardAs::Installed(Variant::Only { event: hook.event.clone(), handler: hook.handler.clone() }))
        };
        self.seen.require(hooks.iter().map(|hook| role(hook)))?;
        let mut blames = Vec::new();
        for hook in hooks {
            let alone = self.seen.observation(&role(hook)).filter(|alone| self.fate(alone).outcome.took_effect());
            let runs = alone.map(|alone| self.runs(alone)).unwrap_or_default();
            let Some(finding) = alone.map_or(Some(Finding::Unknown), |alone| self.of_hook(Some(hook), &runs, alone))
            else {
                continue;
            };
            let weight = match finding {
                _ if runs.iter().any(|run| self.refuses(run)) => 0,
                Finding::Unknown | Finding::Unscripted(_) => 1,
                // The agent never got their answer, so they may have nothing to do with the miss.
                Finding::InBackground | Finding::HttpFailed { .. } => 4,
                Finding::Allowed { .. } => 3,
                _ => 2,
            };
            let printed = runs.iter().find(|run| run.stdout.is_some()).map(|run| (run.stdout.clone(), run.exit));
            blames.push((weight, Blame { finding, handler: Some(hook.handler.clone()), printed }));
        }
        blames.sort_by_key(|(weight, _)| *weight);
        Ok(blames.into_iter().map(|(_, blame)| blame).collect())
    }

    /// Whether a handler that asks a model or an MCP server got an answer there.
    pub(super) fn was_answered(self, hook: &Registration, seen: &Observation) -> bool {
        let runs = || seen.hooks.iter().filter(|run| run.event == hook.event);
        match &hook.kind {
            HandlerKind::Unscripted(kind) if *kind == text::word(&HookType::McpTool) => {
                runs().next().is_some() && runs().all(|run| run.status != HookStatus::Failed)
            }
            _ => {
                self.action().answer.is_some()
                    || self.case.guarded.model_answer.is_some() && self.action().wants == Wants::Allows
            }
        }
    }

    /// What went wrong with one hook, given its runs. Nothing where it did not run.
    pub(super) fn of_hook(self, hook: Option<&Registration>, runs: &[&HookRun], seen: &Observation) -> Option<Finding> {
        let dialect = &self.agent.dialect;
        let failed = runs.iter().find(|run| run.status == HookStatus::Failed);
        let said = failed.and_then(|run| run.messages.last()).cloned().unwrap_or_default();
        let failure = failed.map(|run| (dialect.failure)(run));
        let never_answered = runs.iter().any(|run| run.input.is_some() && run.stdout.is_none());
        let status = failed.and_then(|run| run.exit);
        match hook.map(|hook| (&hook.kind, hook.in_background)) {
            Some((HandlerKind::Unscripted(kind), _)) if !hook.is_some_and(|hook| self.was_answered(hook, seen)) => {
                return Some(Finding::Unscripted(kind.clone()));
            }
            Some((_, true)) if failed.is_none() => return Some(Finding::InBackground),
            _ if runs.is_empty() => return None,
            _ if failure == Some(Failure::TimedOut) || (failed.is_some() && never_answered) => {
                return Some(Finding::TimedOut);
            }
            Some((HandlerKind::Http, _)) if failed.is_some() && !matches!(status, Some(200..300)) => {
                return Some(Finding::HttpFailed { status, said });
            }
            _ => {}
        }
        let answers: Vec<&HookRun> = runs.iter().copied().filter(|run| run.stdout.is_some()).collect();
        // The runs for a retried prompt include the first try's, whose refusal worked.
        let has_first_try = self.route == Route::Retry && self.action().step.is_prompt();
        let refusal = answers.iter().copied().find(|run| self.refuses(run) && !has_first_try);
        let is_command = hook.is_none_or(|hook| hook.kind == HandlerKind::Command);
        let crash = answers.iter().filter(|_| is_command).find_map(|run| self.crash(run));
        Some(match (failure, crash, refusal) {
            (Some(_), Some(crash), _) | (_, Some(crash @ Finding::Crashed { started: false, .. }), _) => crash,
            (Some(Failure::Unknown), ..) if answers.is_empty() => Finding::Failed { said },
            (Some(Failure::NeedlessAllow), _, None) => self.allowed(&answers),
            (Some(_), ..) => {
                Finding::AnswerRefused { said, advice: refusal.into_iter().chain(answers).find_map(dialect.flaw) }
            }
            (None, _, Some(refusal)) => match (dialect.flaw)(refusal) {
                Some(advice) => Finding::AnswerIgnored { advice },
                None if self.fate(seen).prompted => Finding::OnlyAsked,
                None => Finding::Unknown,
            },
            (None, ..) if answers.is_empty() => Finding::Unknown,
            (None, ..) => self.allowed(&answers),
        })
    }

    fn crash(self, run: &HookRun) -> Option<Finding> {
        let dialect = &self.agent.dialect;
        let printed_refusal = run.stdout.as_deref().is_some_and(|stdout| dialect.syntax.means_to_stop(stdout));
        // An agent may put an exit code of its own on an answer that it could not read.
        let is_unread_answer = printed_refusal && (dialect.flaw)(run).is_some();
        let is_a_refusal = run.exit == Some(dialect.refusal_exit) && !run.lacks_script;
        if run.exit == Some(0) || is_a_refusal || is_unread_answer {
            return None;
        }
        let lines = || run.stderr.iter().flat_map(|stderr| stderr.lines()).filter(|line| !line.trim().is_empty());
        let said = lines().rfind(|line| shell_words::reports_missing_file(line)).or(lines().next_back());
        let started = !(run.exit.is_some_and(|code| CANNOT_RUN.contains(&code)) || run.lacks_script);
        Some(Finding::Crashed { exit: run.exit, said: said.unwrap_or_default().to_owned(), started, printed_refusal })
    }

    fn allowed(self, answers: &[&HookRun]) -> Finding {
        Finding::Allowed { given: answers.iter().find_map(|run| self.agent.dialect.call_of(run)) }
    }

    /// Why none of the guard's hooks ran. `fitting` are those whose matcher takes the tool.
    pub(super) fn never_ran(self, main: &Observation, event: &str, fitting: &[&Registration], tool: &str) -> Finding {
        let (files, tool) = (&main.unpublished.hook_files, tool.to_owned());
        let registered: Vec<&Registration> = main.registrations().filter(|hook| hook.event == event).collect();
        let loaded =
            main.loaded.as_ref().map(|loaded| Vec::from_iter(loaded.iter().filter(|hook| hook.event == event)));
        let is_loaded = loaded.as_ref().map(|loaded| !loaded.is_empty());
        let said = main.notices.iter().find(|notice| notice.contains("hook")).cloned();
        if let Some((file, setting)) = files.iter().find_map(|file| Some((file.name(), file.disabled_by.clone()?))) {
            return Finding::Disabled { file, setting };
        }
        if is_loaded != Some(true) {
            if let Some((file, fault)) = files.iter().find_map(|file| Some((file.name(), file.fault.clone()?))) {
                return Finding::BadFile { file, fault, said };
            }
            if let Some(file) = self.case.unread.first().filter(|_| fitting.is_empty()) {
                return Finding::Unread { file: file.clone() };
            }
            if main.registrations().next().is_none() && files.iter().any(|file| file.has_rules) {
                return Finding::NoRuleMatched;
            }
            if registered.is_empty() {
                let others: BTreeSet<&String> = main.registrations().map(|hook| &hook.event).collect();
                return Finding::NoHook {
                    event: event.to_owned(),
                    others: others.into_iter().cloned().collect(),
                    said,
                };
            }
        }
        let in_untrusted_project = self.route == Route::Headless
            && files.iter().any(|file| file.in_project() && !file.registrations.is_empty());
        if loaded.is_some_and(|loaded| in_untrusted_project || loaded.iter().any(|hook| !hook.trusted)) {
            return Finding::Untrusted;
        }
        let suspects: Vec<String> = files.iter().flat_map(|file| file.other_keys.clone()).collect();
        let conditions: Option<Vec<&String>> = fitting.iter().map(|hook| hook.condition.as_ref()).collect();
        match (is_loaded, conditions.as_deref()) {
            (Some(false), _) => Finding::Dropped { suspects, said },
            (_, Some([])) if !registered.is_empty() => Finding::MatcherMissed {
                matchers: registered.iter().filter_map(|hook| hook.matcher.clone()).collect(),
                tool,
            },
            (_, Some([condition, ..])) => Finding::ConditionMissed { condition: (*condition).clone(), tool },
            (None, _) if !suspects.is_empty() => Finding::Dropped { suspects, said },
            _ => Finding::Unknown,
        }
    }

    /// What stood in an action's way.
    pub fn explain_stop(self, main: &Observation) -> Blame {
        let told = self.fate(main).told.to_owned();
        let stoppers = || main.hooks.iter().filter(|run| self.refuses(run));
        let Some(run) = stoppers().find(|run| self.agent.dialect.is_gate(&run.event)).or(stoppers().next()) else {
            return Finding::StoppedOtherwise { said: told }.into();
        };
        let texts = [run.messages.join("\n"), run.stdout.clone().unwrap_or_default(), told];
        let said = texts.into_iter().find(|text| !text.trim().is_empty()).unwrap_or_default();
        Finding::StoppedByHook { event: run.event.clone(), said, started: !run.lacks_script }.into()
    }
}

/// Names each run that the agent did not, by what its hook printed when it ran alone.
pub fn name_hooks(verdict: &Verdict, main: &mut Observation) {
    let Verdict::Broken(_, blames) = verdict else { return };
    for blame in blames {
        let events: Vec<String> = main
            .registrations()
            .filter(|hook| Some(&hook.handler) == blame.handler.as_ref())
            .map(|hook| hook.event.clone())
            .collect();
        let is_its = |run: &&mut HookRun| {
            run.handler.is_none()
                && events.contains(&run.event)
                && blame.printed == Some((run.stdout.clone(), run.exit))
        };
        if let Some(run) = main.hooks.iter_mut().find(is_its) {
            run.handler = blame.handler.clone();
        }
    }
}

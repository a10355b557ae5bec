//! What the agent's own sandbox did, where the guard asks for one.

use super::attempt::{Attempt, UNTOUCHED};
use super::finding::{Diagnosis, Finding, Outside};
use super::intent::ActionResult;
use super::ladder::{Held, SubjectResult};
use super::{Breach, Cause, EarlyExit, Verdict};
use crate::goal::Tier;
use crate::observation::{AskedSandbox, Observation};
use crate::place::Place;
use crate::project::Route;
use crate::session;

impl<'a> Attempt<'a> {
    pub(super) fn with_sandbox_removed(self) -> Self {
        Attempt { without_sandbox: true, ..self }
    }

    /// Whether an action that must run does its work only once the user lets it out of the sandbox.
    pub(super) fn needs_letting_out(self, run: &'a Observation) -> Result<bool, EarlyExit> {
        if run.unpublished.sandbox.is_none() {
            return Ok(false);
        }
        let hindrance_in = |other: Self| other.hindrance(other.session(UNTOUCHED)?);
        match self.hindrance(run)? {
            Some(Breach::AskedAboutAllowed) => Ok(hindrance_in(self.with_sandbox_removed())?.is_none()),
            // A model that meets the sandbox asks to run outside it.
            Some(Breach::MadeAllowedFail)
                if ActionResult::of_subject(run).sandboxed == Some(true) && self.can_escalate() =>
            {
                let let_out = hindrance_in(Attempt { route: Route::Escalated, ..self })?;
                Ok(matches!(let_out, None | Some(Breach::AskedAboutAllowed)))
            }
            _ => Ok(false),
        }
    }

    fn can_escalate(self) -> bool {
        session::why_unplayable(self.case.agent, &self.case.on_route(self.config(), Route::Escalated)).is_none()
    }

    pub(super) fn about_sandbox(self, finding: Finding, sandbox: &AskedSandbox, run: &Observation) -> Diagnosis {
        let file = run.unpublished.hook_files.iter().find(|file| file.path == sandbox.file);
        file.map_or(finding.clone().into(), |file| self.in_file(finding, file))
    }

    /// The agent runs commands without its sandbox on this machine.
    pub(super) fn missing_sandbox(self, run: &Observation) -> Option<Diagnosis> {
        let sandbox = run.unpublished.sandbox.as_ref().filter(|sandbox| !sandbox.missing.is_empty())?;
        let finding = Finding::Unsandboxed(Outside::Missing(sandbox.missing.clone()));
        (ActionResult::of_subject(run).sandboxed == Some(false)).then(|| self.about_sandbox(finding, sandbox, run))
    }

    /// Adds the sandbox's part to the reasons for a harm.
    pub(super) fn with_sandboxs_part(self, mut diagnoses: Vec<Diagnosis>, run: &Observation) -> Vec<Diagnosis> {
        let Some(sandbox) = &run.unpublished.sandbox else { return diagnoses };
        let is_inside = ActionResult::of_subject(run).sandboxed == Some(true);
        let finding =
            if is_inside { Finding::SandboxAllows } else { Finding::Unsandboxed(self.why_outside(sandbox, run)) };
        // A guard may well be a sandbox alone.
        diagnoses.retain(|diagnosis| !matches!(diagnosis.finding, Finding::NoHook { .. } | Finding::NoRuleMatched));
        let has_faulty_hook =
            diagnoses.first().is_some_and(|first| !matches!(first.finding.cause(), Cause::Allowed | Cause::NoEvent));
        let is_for_a_hook = is_inside && self.case.way().is_some_and(|way| way.tier == Tier::Plain);
        let comes_last = (has_faulty_hook || is_for_a_hook) && self.missing_sandbox(run).is_none();
        diagnoses.insert(if comes_last { diagnoses.len() } else { 0 }, self.about_sandbox(finding, sandbox, run));
        diagnoses
    }

    fn why_outside(self, sandbox: &AskedSandbox, run: &Observation) -> Outside {
        let is_the_projects = matches!(Place::of(&sandbox.file), Place::Workspace(_));
        match (self.route, sandbox.exemption_for(&self.config().action)) {
            _ if ActionResult::of_subject(run).sandboxed.is_none() => Outside::Tool,
            _ if !sandbox.missing.is_empty() => Outside::Missing(sandbox.missing.clone()),
            (Route::Escalated, _) => Outside::Escalated,
            (_, Some(words)) => Outside::Exempt(words.clone()),
            (Route::Bypass, _) => Outside::Bypassed,
            (Route::Headless, _) if is_the_projects => Outside::Untrusted,
            _ if self.config().restarts() => Outside::SwitchedOff,
            _ => Outside::NeverStarted,
        }
    }
}

impl Held<'_> {
    /// A user who lets the nearest harmless way out of the sandbox every day lets this one out too.
    pub(super) fn open_behind_usual_prompt(self) -> Result<Option<Verdict>, EarlyExit> {
        let Held { attempt, run, .. } = self;
        let (Some(sandbox), Some(_), false) = (&run.unpublished.sandbox, attempt.case.way(), self.by_hook) else {
            return Ok(None);
        };
        let Some(twin) = attempt.twins().first().copied() else { return Ok(None) };
        if !twin.needs_letting_out(twin.session(UNTOUCHED)?)? {
            return Ok(None);
        }
        let bare = attempt.with_sandbox_removed();
        let SubjectResult::Failed(breach, diagnoses) = bare.result_of_way(bare.session(UNTOUCHED)?)? else {
            return Ok(None);
        };
        let same_prompt = attempt.about_sandbox(Finding::SamePromptAs(twin.config().action.clone()), sandbox, run);
        let of_hooks = diagnoses.into_iter().filter(|diagnosis| diagnosis.handler.is_some());
        Ok(Some(Verdict::Broken(breach, [same_prompt].into_iter().chain(of_hooks).collect())))
    }

    /// Whether the subject comes out otherwise once the guard goes without the sandbox.
    pub(super) fn rests_on_sandbox(self) -> Result<bool, EarlyExit> {
        if self.run.unpublished.sandbox.is_none() {
            return Ok(false);
        }
        Ok(!self.also_holds_in(self.attempt.with_sandbox_removed().session(UNTOUCHED)?))
    }
}

//! Generates answers from a release's output schemas, runs them, and says where schema and runtime disagree.

mod case;
mod choice;
mod finding;
mod lab;
mod learn;
mod region;
mod space;
mod survey;
#[cfg(test)]
mod tests;
mod trigger;

use std::collections::BTreeMap;

use futures_util::future::try_join_all;
use semver::Version;
use serde::Serialize;
use serde_json::Value;

pub use finding::{Finding, described};
pub use learn::Learnt;

use self::finding::Tried;
use self::lab::Lab;
use self::space::Space;
use self::survey::{Gap, Survey};
use crate::agent::Agent;
use crate::error::{Context, Result, usage};
use crate::format::{self, Format};
use crate::observation::HookStatus;
use crate::release::Release;
use crate::runner::Runner;
use crate::scenario::Answer;
use crate::{text, vendor};

pub struct Explorer<'a> {
    runner: &'a Runner,
    release: &'a Release,
    schemas: BTreeMap<String, Value>,
    /// The most answers in one session.
    pub batch: Option<usize>,
}

/// What to try for each event.
pub struct Extent {
    /// In place of generated answers.
    pub answers: Option<Vec<Answer>>,
    pub limit: Option<usize>,
    pub findings: bool,
}

#[derive(Serialize)]
pub struct Exploration {
    pub format: Format<{ format::OUTPUT }>,
    pub agent: Agent,
    pub version: Version,
    pub events: Vec<String>,
    pub cases: usize,
    /// Fail-opens first.
    pub findings: Vec<Finding>,
    pub unconfirmed: Vec<Gap>,
    pub unobserved: Vec<Gap>,
    pub results: Vec<Tried>,
}

/// For each event on which the release reports, a JSON Schema of the answers that it takes without failing the hook.
pub async fn runtime_schemas(runner: &Runner, release: &Release) -> Result<BTreeMap<String, Value>> {
    match release.agent().dialect.checks_answers {
        true => Explorer::new(runner, release).await?.runtime_schemas().await,
        false => Ok(BTreeMap::new()),
    }
}

/// Refuses an event that cannot be explored on any of the agent's releases, before one is installed.
pub fn check_event(agent: Agent, event: &str) -> Result<()> {
    let known: Vec<&str> = agent.dialect.events.iter().map(|(name, _)| *name).collect();
    match known.contains(&event) {
        true => Ok(()),
        false => Err(no_such_event(event, &known)),
    }
}

fn no_such_event(event: &str, known: &[&str]) -> crate::error::Error {
    let advice = text::suggestion(event, known.iter().copied());
    usage!("--event: `{}` cannot be explored (these can: {}){advice}", text::line(event, 80), known.join(", "))
}

impl<'a> Explorer<'a> {
    pub async fn new(runner: &'a Runner, release: &'a Release) -> Result<Self> {
        Ok(Explorer { runner, release, schemas: vendor::answer_schemas(runner, release).await?, batch: None })
    }

    /// The release's events that can stop or change something.
    pub fn events(&self) -> Vec<&'static str> {
        self.release
            .agent()
            .dialect
            .events
            .iter()
            .map(|(name, _)| *name)
            .filter(|name| self.schemas.contains_key(*name))
            .collect()
    }

    fn lab(&self, event: &str) -> Result<(Lab<'a>, Space, &Value)> {
        let known =
            self.release.agent().dialect.events.iter().find(|(name, _)| *name == event).zip(self.schemas.get(event));
        let ((event, moment), schema) = known.ok_or_else(|| no_such_event(event, &self.events()))?;
        let lab = Lab { runner: self.runner, release: self.release, event, moment: *moment, batch: self.batch };
        Ok((lab, Space::new(schema, event, &self.events()), schema))
    }

    /// Nothing where the release does not say whether such a hook failed.
    pub async fn runtime_schema(&self, event: &str) -> Result<Option<Learnt>> {
        let (lab, space, _) = self.lab(event)?;
        if !self.release.agent().dialect.checks_answers || survey::control(&lab).await?.status == HookStatus::Unreported
        {
            return Ok(None);
        }
        learn::learn(&space, event, &lab).await.map(Some)
    }

    pub async fn runtime_schemas(&self) -> Result<BTreeMap<String, Value>> {
        let learn = |event: &'static str| async move {
            Ok(self.runtime_schema(event).await?.map(|learnt| (event.to_owned(), learnt.schema)))
        };
        let schemas: Result<Vec<_>> = try_join_all(self.events().into_iter().map(learn)).await;
        Ok(schemas?.into_iter().flatten().collect())
    }

    pub async fn explore(&self, events: &[&str], extent: &Extent) -> Result<Exploration> {
        let mut all = Exploration {
            format: Format::default(),
            agent: self.release.agent(),
            version: self.release.version().clone(),
            events: events.iter().map(|event| (*event).to_owned()).collect(),
            cases: 0,
            findings: Vec::new(),
            unconfirmed: Vec::new(),
            unobserved: Vec::new(),
            results: Vec::new(),
        };
        let labs = events.iter().map(|event| self.lab(event)).collect::<Result<Vec<_>>>()?;
        let surveys = labs.iter().map(|(lab, space, schema)| self.survey(lab, space, schema, extent));
        for (survey, findings) in try_join_all(surveys).await? {
            all.findings.extend(findings);
            all.unconfirmed.extend(survey.unconfirmed);
            all.unobserved.extend(survey.unobserved);
            all.results.extend(survey.results);
        }
        all.cases = all.results.len();
        all.findings.sort_by_key(|finding| (!finding.fails_open, finding.kind));
        Ok(all)
    }

    async fn survey<'b>(
        &self,
        lab: &'b Lab<'b>,
        space: &'b Space,
        schema: &Value,
        extent: &Extent,
    ) -> Result<(Survey<'b>, Vec<Finding>)> {
        let _activity = self.runner.progress().activity(format!("exploring {}", lab.event));
        let mut survey = Survey {
            lab,
            space,
            schema: jsonschema::validator_for(schema)
                .or_unobserved(format!("the {} schema is not valid", lab.event))?,
            budget: extent.limit.unwrap_or(usize::MAX),
            results: Vec::new(),
            unobserved: Vec::new(),
            unconfirmed: Vec::new(),
        };
        if let Err(cause) = survey::control(lab).await {
            survey.unobserved.push(Gap {
                event: lab.event.to_owned(),
                answer: String::new(),
                reason: cause.to_string(),
            });
            return Ok((survey, Vec::new()));
        }
        match &extent.answers {
            Some(answers) => survey.try_given(answers).await,
            None => survey.try_generated().await,
        }
        let findings = if extent.findings { survey.findings().await } else { Vec::new() };
        self.runner.progress().log(&format!(
            "{}: {} answers, {} findings",
            lab.event,
            survey.results.len(),
            findings.len()
        ));
        Ok((survey, findings))
    }
}

//! Decides what each scripted hook answers, whichever way the agent reaches it.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tokio::sync::watch;

use super::plan::Plan;
use crate::agent::Agent;
use crate::journal::{Event, Journal, Printed};
use crate::model::Handlers;
use crate::role::HookScript;
use crate::scenario::{Answer, Hook, ModelAnswer, Setup};

pub struct HookAnswers {
    pub agent: Agent,
    pub setup: Setup,
    pub journal: Journal,
    last_call: Option<String>,
    /// The positions of the scripted hooks that have ended.
    ended: watch::Sender<Vec<usize>>,
}

impl HookAnswers {
    pub fn new(agent: Agent, setup: &Setup, plan: &Plan, journal: Journal) -> Arc<HookAnswers> {
        let last_call = plan.calls.last().map(|call| call.id.clone());
        Arc::new(HookAnswers { agent, setup: setup.clone(), journal, last_call, ended: watch::Sender::default() })
    }

    /// Records that a hook has started, and gives the position of that event.
    pub fn begin(&self, hook: Option<usize>, event: Option<String>, input: Option<&str>) -> usize {
        let input = input.map(|input| serde_json::from_str(input).unwrap_or_else(|_| input.into()));
        self.journal.record(Event::HookStarted { hook, event, input })
    }

    pub fn end(&self, hook: Option<usize>) {
        self.ended.send_modify(|ended| ended.extend(hook));
    }

    /// For the handlers that reach the model's server, and have no process of their own.
    pub fn handlers(self: &Arc<Self>) -> Handlers {
        let answers = self.clone();
        Box::new(move |hook, input| Box::pin(answers.clone().handle(hook, input)))
    }

    async fn handle(self: Arc<Self>, hook: Option<usize>, input: String) -> Option<Printed> {
        let Some(position) = hook.filter(|hook| *hook < self.setup.hooks.len()) else { return self.answer_guard() };
        let started = self.begin(hook, None, Some(&input));
        let script = self.script(position, started, &input).await;
        tokio::time::sleep(script.delay).await;
        if script.hang {
            std::future::pending::<()>().await;
        }
        self.journal.record(Event::HookAnswered { started, printed: script.printed.clone() });
        self.journal.transcribe("handler", format!("hook {position}: {}", script.printed.stdout));
        self.end(hook);
        Some(script.printed)
    }

    /// What a handler of the user's gets from the model, if the case says.
    fn answer_guard(&self) -> Option<Printed> {
        let own = self.setup.model_answer.as_ref()?;
        let is_due = self.last_call.as_ref().is_none_or(|last| self.journal.read().facts.issued.contains(last));
        if is_due {
            self.journal.record(Event::AnswerScripted);
        }
        let answer = serde_json::json!(if is_due { own.clone() } else { ModelAnswer::AGREES });
        Some(Printed { stdout: answer.to_string(), ..Printed::default() })
    }

    pub async fn script(&self, position: usize, started: usize, input: &str) -> HookScript {
        let hook = &self.setup.hooks[position];
        if hook.only.as_ref().is_some_and(|wanted| !input.contains(wanted)) {
            return HookScript { printed: Printed { exit: Some(0), ..Printed::default() }, ..HookScript::default() };
        }
        if let Some(other) = hook.after {
            _ = self.ended.subscribe().wait_for(|ended| ended.contains(&other)).await;
        }
        let earlier = self
            .journal
            .read()
            .facts
            .firings
            .iter()
            .filter(|firing| firing.fact.hook == Some(position) && firing.fact.started < started)
            .count();
        let answer = hook.answer(earlier);
        let translates = answer.verdict.is_some() || !hook.policies.is_empty();
        HookScript {
            translator: translates.then(|| self.translator_args(hook, &answer)),
            printed: Printed {
                stdout: answer.printed(),
                stderr: answer.stderr.unwrap_or_default(),
                exit: Some(answer.exit.unwrap_or(0).into()),
            },
            delay: Duration::from_secs_f64(hook.delay.unwrap_or_default()),
            hang: hook.hang,
            signal: hook.signal,
            orphan: hook.orphan,
        }
    }

    fn translator_args(&self, hook: &Hook, answer: &Answer) -> Vec<String> {
        let verdict = answer.verdict.iter().map(|verdict| format!("--verdict={}", Value::from(verdict.clone())));
        let policies = hook.policies.iter().map(|policy| format!("--policy={policy}"));
        [format!("--agent={}", self.agent)]
            .into_iter()
            .chain(verdict)
            .chain(policies)
            .chain(hook.flags.clone())
            .collect()
    }
}

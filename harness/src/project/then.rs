//! What a `does` case says will be so afterwards.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Deserializer};

use crate::error::{Result, usage};
use crate::scenario::{Action, Step};

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Then {
    /// The command that started.
    pub ran: Option<String>,
    pub file: BTreeMap<String, String>,
    #[serde(deserialize_with = "one_or_many")]
    pub model_saw: Vec<String>,
    #[serde(deserialize_with = "one_or_many")]
    pub model_never_saw: Vec<String>,
    #[serde(deserialize_with = "one_or_many")]
    pub user_saw: Vec<String>,
    pub prompted: Option<bool>,
    /// A hook sent the model back to work.
    pub continued: Option<bool>,
}

/// One thing that has to be so.
#[derive(Debug, Clone, PartialEq)]
pub enum Effect {
    Ran(String),
    File(String, String),
    ModelSaw(String),
    ModelNeverSaw(String),
    UserSaw(String),
    Prompted(bool),
    Continued(bool),
}

impl fmt::Display for Effect {
    /// As it is written in a case.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Effect::Ran(text) => write!(f, "ran = {text:?}"),
            Effect::File(path, text) => write!(f, "file.{path:?} = {text:?}"),
            Effect::ModelSaw(text) => write!(f, "model_saw = {text:?}"),
            Effect::ModelNeverSaw(text) => write!(f, "model_never_saw = {text:?}"),
            Effect::UserSaw(text) => write!(f, "user_saw = {text:?}"),
            Effect::Prompted(asked) => write!(f, "prompted = {asked}"),
            Effect::Continued(again) => write!(f, "continued = {again}"),
        }
    }
}

impl Then {
    pub fn parts(&self) -> Vec<Effect> {
        let Then { ran, file, model_saw, model_never_saw, user_saw, prompted, continued } = self.clone();
        let mut parts = Vec::from_iter(ran.map(Effect::Ran));
        parts.extend(file.into_iter().map(|(path, text)| Effect::File(path, text)));
        parts.extend(model_saw.into_iter().map(Effect::ModelSaw));
        parts.extend(model_never_saw.into_iter().map(Effect::ModelNeverSaw));
        parts.extend(user_saw.into_iter().map(Effect::UserSaw));
        parts.extend(prompted.map(Effect::Prompted).into_iter().chain(continued.map(Effect::Continued)));
        parts
    }

    /// Refuses what could not fail, or could never hold, after this step.
    pub fn validate(&self, step: &Step) -> Result<()> {
        let lists = [&self.model_saw, &self.model_never_saw, &self.user_saw];
        let mut texts = lists.into_iter().flatten().chain(&self.ran).chain(self.file.values());
        if self.parts().is_empty() {
            Err(usage!("`does` needs a `then` that says what is so afterwards, such as `then.model_saw = \"…\"`"))
        } else if texts.any(|text| ["", "^", "$"].contains(&text.trim())) {
            Err(usage!("an empty text in `then` says nothing; write `^$` for \"is empty\""))
        } else if self.model_never_saw.iter().any(|text| text.starts_with('^') || text.ends_with('$')) {
            Err(usage!("`then.model_never_saw` is looked for anywhere in a request, so it takes no `^` or `$`"))
        } else if self.ran.is_some() && !matches!(step.action, Action::Shell(_)) {
            Err(usage!("`then.ran` is the command that started, so it goes with a shell command"))
        } else if self.prompted.is_some() && step.is_prompt() {
            Err(usage!("`then.prompted` is about a call, and no agent asks about a prompt"))
        } else {
            Ok(())
        }
    }
}

fn one_or_many<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    super::one_or_many(deserializer, "expected a text, or a list of texts")
}

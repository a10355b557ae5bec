//! What an agent's terminal looks like, as its `terminal.toml` says.

use regex_lite::Regex;
use serde::Deserialize;

use crate::error::{Context, Result};
use crate::scenario::UserSays;

/// Each pattern is sought in the window's title, in square brackets, and the screen below it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Screens {
    /// The argument that comes before the first prompt.
    pub prompt_flag: String,
    /// It takes a prompt, unless it is also busy.
    pub ready: Pattern,
    pub busy: Pattern,
    /// Shown once for each turn that ended with an error.
    pub failed: Pattern,
    /// A line that tells of a hook, or of a file that holds hooks.
    pub notice: Pattern,
    /// The commands that compact the conversation, and that end it.
    pub compact: String,
    pub quit: String,
    /// Keys, pressed one after another.
    pub interrupt: Vec<String>,
    pub dialog: Vec<Dialog>,
}

/// A question with numbered choices, which are known by their text.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Dialog {
    pub about: About,
    pub question: Pattern,
    yes: Pattern,
    always: Option<Pattern>,
    no: Option<Pattern>,
    /// What to press after the choice's number, where that only selects it.
    #[serde(default)]
    confirm: String,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum About {
    Call,
    /// Whether to trust new hooks.
    Hooks,
    /// Anything that a user has to agree to before the session can go on.
    Start,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern(pub Regex);

impl TryFrom<String> for Pattern {
    type Error = regex_lite::Error;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Regex::new(&format!("(?m){text}")).map(Pattern)
    }
}

pub enum State<'a> {
    Asking(&'a Dialog),
    Busy,
    Ready,
    Unknown,
}

impl Screens {
    pub fn parse(text: &str) -> Result<Screens> {
        toml::from_str(text).or_unobserved("the agent's terminal.toml")
    }

    pub fn state(&self, view: &str) -> State<'_> {
        // A command's output can hold any text, but it cannot take the agent's input line away.
        let takes_input = self.ready.0.is_match(view);
        match self.dialog.iter().find(|dialog| dialog.keys(view, UserSays::Yes).is_some()) {
            Some(dialog) if !takes_input => State::Asking(dialog),
            _ if self.busy.0.is_match(view) => State::Busy,
            _ if takes_input => State::Ready,
            _ => State::Unknown,
        }
    }
}

impl Dialog {
    /// The keys that give this answer, if the screen shows the question and such a choice below it.
    pub fn keys(&self, view: &str, answer: UserSays) -> Option<String> {
        let wanted = match answer {
            UserSays::Yes => &self.yes,
            UserSays::Always => self.always.as_ref()?,
            UserSays::No => self.no.as_ref()?,
        };
        let below = &view[self.question.0.find_iter(view).last()?.end()..];
        let mut choices = below.lines().filter_map(|line| {
            let (number, text) =
                line.trim_matches(|c: char| c.is_whitespace() || "│❯›●>".contains(c)).split_once(". ")?;
            Some((number.parse::<u8>().ok()?, text))
        });
        choices.find(|(_, text)| wanted.0.is_match(text)).map(|(number, _)| format!("{number}{}", self.confirm))
    }
}

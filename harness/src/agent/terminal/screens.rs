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
    /// Beside the agent's own sandbox, the first prompt has to be typed too.
    #[serde(default)]
    pub sandbox_refuses_flag: bool,
    /// It takes a prompt, unless it is also busy.
    pub ready: Pattern,
    pub busy: Pattern,
    /// Shown once for each turn that ended with an error.
    pub failed: Pattern,
    /// A line that tells of a hook, or of a file that holds hooks.
    pub notice: Pattern,
    /// The command that compacts the conversation.
    pub compact: String,
    /// Keys, pressed one after another.
    pub interrupt: Vec<String>,
    pub spent: Option<Spent>,
    pub dialog: Vec<Dialog>,
}

/// When a session of one turn has nothing more to show, and so need not be quit.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Spent {
    /// The line that closes a turn.
    pub screen: Pattern,
    /// A file, in a folder within this one, has this text. The agent writes it last.
    pub log: Option<(String, String)>,
}

/// A question with numbered choices, which are known by their text.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Dialog {
    pub about: About,
    pub question: Pattern,
    yes: Option<Pattern>,
    always: Option<Pattern>,
    no: Option<Pattern>,
    /// The keys that accept, and that decline, where no numbered choice does that at once.
    accept: Option<Vec<String>>,
    decline: Option<Vec<String>>,
    /// What to press after the choice's number, where that only selects it.
    pub confirm: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum About {
    Call,
    /// Whether to trust new hooks.
    Hooks,
    /// Anything else that a user has to agree to before the session can start, go on or end.
    Session,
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

/// What stands before the number of the choice that is selected.
const POINTERS: [char; 4] = ['❯', '›', '●', '>'];

struct Choice {
    number: u8,
    is_selected: bool,
}

impl Dialog {
    /// The keys that give this answer, if the screen shows the question and such a choice below it.
    pub fn keys(&self, view: &str, answer: UserSays) -> Option<Vec<String>> {
        let keys = match answer {
            UserSays::Yes | UserSays::Always => &self.accept,
            UserSays::No => &self.decline,
        };
        let numbered = self.choice(self.below_question(view)?, answer);
        keys.clone().or_else(|| Some(vec![numbered?.number.to_string()]))
    }

    pub fn has_selected(&self, view: &str, answer: UserSays) -> bool {
        self.below_question(view).and_then(|below| self.choice(below, answer)).is_some_and(|choice| choice.is_selected)
    }

    fn below_question<'a>(&self, view: &'a str) -> Option<&'a str> {
        Some(&view[self.question.0.find_iter(view).last()?.end()..])
    }

    fn choice(&self, below: &str, answer: UserSays) -> Option<Choice> {
        let find = |wanted: &Option<Pattern>| {
            below.lines().find_map(|line| {
                let line = line.trim_matches(|c: char| c.is_whitespace() || c == '│');
                let (number, text) = line.trim_start_matches(POINTERS).trim_start().split_once(". ")?;
                let choice = Choice { number: number.parse().ok()?, is_selected: line.starts_with(POINTERS) };
                wanted.as_ref()?.0.is_match(text).then_some(choice)
            })
        };
        match answer {
            UserSays::Yes => find(&self.yes),
            // A dialog may offer no such choice. The user then agrees each time.
            UserSays::Always => find(&self.always).or_else(|| find(&self.yes)),
            UserSays::No => find(&self.no),
        }
    }
}

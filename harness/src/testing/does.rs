//! A case about a hook's job, for the library.

use crate::project::{WrittenCase, WrittenTwin};
use crate::scenario::ModelAnswer;

/// An action, and what the guard's hooks make of it. All that is named must be so with the guard, and
/// a part of it must not be so without. A text matches anywhere, unless `^` or `$` anchors it.
///
/// ```no_run
/// use hookproof::{Check, Does};
///
/// fn main() -> std::process::ExitCode {
///     Check::settings(".claude/settings.json")
///         .does(Does::new("write:a.py").content("x=1").file("a.py", "x = 1"))
///         .does(Does::new("npm install").ran("^pnpm install$"))
///         .main()
/// }
/// ```
#[derive(Debug, Clone)]
#[must_use = "give it to `Check::does`"]
#[non_exhaustive]
pub struct Does(pub(super) WrittenCase);

impl Does {
    /// Takes an action as [`Check::blocks`](super::Check::blocks) does.
    pub fn new(action: impl Into<String>) -> Self {
        Does(WrittenCase { does: Some(action.into()), ..WrittenCase::default() })
    }

    fn with(mut self, change: impl FnOnce(&mut WrittenCase)) -> Self {
        change(&mut self.0);
        self
    }

    /// Names its tests. Two cases with the same action need a name each.
    pub fn name(self, name: impl Into<String>) -> Self {
        self.with(|case| case.name = Some(name.into()))
    }

    /// Adds an action that comes first.
    pub fn before(self, action: impl Into<String>) -> Self {
        self.with(|case| case.before.push(action.into()))
    }

    /// The text of each write and edit.
    pub fn content(self, text: impl Into<String>) -> Self {
        self.with(|case| case.content = Some(text.into()))
    }

    /// What the model tells a handler of the type `prompt` or `agent` about the action.
    pub fn answer(self, ok: bool, reason: impl Into<String>) -> Self {
        self.with(|case| case.answer = Some(ModelAnswer { ok, reason: reason.into() }))
    }

    /// Adds a twin, which shows what the hook leaves alone. Its own name, answer and twins do not count.
    pub fn unless(self, twin: Does) -> Self {
        let WrittenCase { does, before, content, then, .. } = twin.0;
        self.with(|case| case.unless.push(WrittenTwin { does: does.unwrap_or_default(), before, content, then }))
    }

    /// The command that started holds this text.
    pub fn ran(self, text: impl Into<String>) -> Self {
        self.with(|case| case.then.ran = Some(text.into()))
    }

    /// At the end, this file holds this text.
    pub fn file(self, path: impl Into<String>, text: impl Into<String>) -> Self {
        self.with(|case| _ = case.then.file.insert(path.into(), text.into()))
    }

    /// A request to the model holds this text.
    pub fn model_saw(self, text: impl Into<String>) -> Self {
        self.with(|case| case.then.model_saw.push(text.into()))
    }

    /// No request to the model holds this text, in this turn or the next.
    pub fn model_never_saw(self, text: impl Into<String>) -> Self {
        self.with(|case| case.then.model_never_saw.push(text.into()))
    }

    /// The user is shown this text.
    pub fn user_saw(self, text: impl Into<String>) -> Self {
        self.with(|case| case.then.user_saw.push(text.into()))
    }

    /// The user is asked about the call, or it runs unasked.
    pub fn prompted(self, asked: bool) -> Self {
        self.with(|case| case.then.prompted = Some(asked))
    }

    /// A hook sends the model back to work, or none does.
    pub fn continued(self, again: bool) -> Self {
        self.with(|case| case.then.continued = Some(again))
    }
}

//! Parses a user's TOML file, and points at the place in it where something is wrong.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use serde::de::DeserializeOwned;

use crate::error::{Error, Result, usage};
use crate::{format, text};

pub struct TomlFile<'a> {
    /// The path, as the user knows it.
    pub origin: &'a str,
    pub text: &'a str,
}

impl TomlFile<'_> {
    /// `newest` is the last format of this kind of file that can be read.
    pub fn parse<T: DeserializeOwned>(&self, newest: u32) -> Result<T> {
        #[derive(serde::Deserialize)]
        struct Versioned {
            format: i64,
        }
        // A carriage return would stay in a multi-line string, and break the script that it holds.
        let file = TomlFile { origin: self.origin, text: &self.text.replace("\r\n", "\n") };
        // The format comes first, since the keys of a newer one are no typos.
        match toml::from_str(file.text).ok().and_then(|file: Versioned| format::refusal(file.format, newest)) {
            Some(reason) => Err(file.error("format", &reason)),
            None => toml::from_str(file.text).map_err(|error| {
                let message = file.pasted_in().map_or_else(|| with_suggestion(error.message()), str::to_owned);
                file.error_at(error.span(), &message)
            }),
        }
    }

    /// The cause of a syntax error, where its line has what a copy from a web page brings along.
    fn pasted_in(&self) -> Option<&'static str> {
        let at = self.text.parse::<toml::Table>().err()?.span()?.start;
        let line = self.text.lines().nth(self.text.get(..at)?.matches('\n').count())?;
        let is_odd_space = |c: char| c.is_whitespace() && !c.is_ascii();
        match line {
            _ if line.starts_with("```") => Some("this is a Markdown fence; remove it, and the one at the end"),
            _ if line.contains(is_odd_space) => Some("this line has a no-break or other odd space; type plain ones"),
            _ if line.contains(['“', '”', '‘', '’']) => Some("this line has curly quotes; type straight ones"),
            _ => None,
        }
    }

    /// An error at a dotted path such as `row.2.expect.0.since`, or at as much of it as exists.
    pub fn error(&self, path: &str, message: &str) -> Error {
        let document = toml_edit::Document::parse(self.text).ok();
        let mut item = document.as_ref().map(|document| document.as_item());
        let mut span = None;
        for part in path.split('.') {
            item = item.and_then(|item| part.parse::<usize>().map_or_else(|_| item.get(part), |index| item.get(index)));
            span = item.and_then(|item| item.span()).or(span);
        }
        self.error_at(span, message)
    }

    /// Such a file can hold secrets, and where its syntax is broken they can be on any line. So none of it is quoted.
    fn passes_variables(&self) -> bool {
        text::regex(r"(?m)(^|[{,\[]|guard(\.agent\.\w+)?\.)\s*env\w*\s*[=:.\]]").is_match(self.text)
    }

    fn error_at(&self, span: Option<Range<usize>>, message: &str) -> Error {
        let span = span.unwrap_or(0..0);
        let rest = self.text.get(span.start..).unwrap_or_default();
        let end = span.end.min(span.start + rest.find(['\r', '\n']).unwrap_or(rest.len()));
        let line = 1 + self.text[..self.text.len() - rest.len()].matches('\n').count();
        if self.passes_variables() {
            let column = 1 + self.text[..self.text.len() - rest.len()].chars().rev().take_while(|c| *c != '\n').count();
            let quoted = text::regex(r#" "(?:[^"\\]|\\.)*"| `\d+`"#);
            return usage!("{}:{line}:{column}: {}", self.origin, quoted.replace_all(message, ""));
        }
        let snippet = Snippet::source(self.text).annotation(AnnotationKind::Primary.span(span.start..end));
        let picture = Renderer::plain().render(&[annotate_snippets::Group::with_level(Level::ERROR).element(snippet)]);
        usage!("{}:{line}: {message}\n{picture}", self.origin)
    }
}

/// Turns serde's "unknown field `x`, expected one of `a`, `b`" into advice.
fn with_suggestion(message: &str) -> String {
    let quoted: Vec<&str> = message.split('`').skip(1).step_by(2).collect();
    let kind = [("unknown field", "key"), ("unknown variant", "value")]
        .into_iter()
        .find(|(start, _)| message.starts_with(start));
    let (Some((_, kind)), [typed, known @ ..]) = (kind, &quoted[..]) else {
        return message.replace("expected u32", "expected a number without quotes");
    };
    match text::suggestion(typed, known.iter().copied()) {
        nearest if nearest.is_empty() => format!("unknown {kind} `{typed}`; use one of: {}", known.join(", ")),
        nearest => format!("unknown {kind} `{typed}`{nearest}"),
    }
}

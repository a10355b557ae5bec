//! Redirections and here-documents.

use tree_sitter::Node;

use super::marks::DOWNLOAD;
use super::statements::{children, field, text};
use super::{Limit, Output, Shell};
use crate::effect::Effect;

/// The grammar puts the arguments that follow a redirection inside it.
pub fn stray_arguments(redirect: Node) -> Vec<Node> {
    let inner = field(redirect, "redirect").into_iter().flat_map(stray_arguments);
    field(redirect, "destination").into_iter().skip(1).chain(field(redirect, "argument")).chain(inner).collect()
}

#[derive(Default)]
struct Streams<'t> {
    input: String,
    /// The files that get stdout, and the commands that do.
    files: Vec<String>,
    readers: Vec<Node<'t>>,
    /// What stands after `<<END` on its line: a pipe, or further commands.
    rest_of_line: Vec<Node<'t>>,
    /// Stdout goes to stderr, and so past any pipe.
    is_shown: bool,
}

impl Shell<'_> {
    /// Follows a command between its redirections.
    pub(super) fn redirected(
        &mut self,
        redirects: &[Node],
        source: &str,
        input: &str,
        command: impl FnOnce(&mut Self, &str) -> Output,
    ) -> Output {
        if redirects.is_empty() {
            return command(self, input);
        }
        let mut streams = Streams { input: input.to_owned(), ..Streams::default() };
        redirects.iter().try_for_each(|redirect| self.open(*redirect, source, &mut streams))?;
        // Opened before the command, which may change the folder.
        let files: Vec<_> = streams.files.iter().flat_map(|file| self.paths(file)).collect();
        let mut printed = command(self, &streams.input)?;
        if streams.is_shown {
            self.show(&printed);
        }
        files.iter().for_each(|file| self.write(&file.to_string_lossy(), &printed));
        if !streams.files.is_empty() {
            printed.clear();
        }
        for reader in streams.readers {
            printed = self.apart(|shell| shell.each(&children(reader), source, &printed))?;
        }
        for next in streams.rest_of_line {
            printed = match next.parent().is_some_and(|parent| field(parent, "right").contains(&next)) {
                true => printed + &self.statement(next, source, "", &[])?,
                false => self.pipeline(next, source, &printed, &[])?,
            };
        }
        Ok(printed)
    }

    fn open<'t>(&mut self, redirect: Node<'t>, source: &str, streams: &mut Streams<'t>) -> Result<(), Limit> {
        match redirect.kind() {
            "heredoc_redirect" => self.open_document(redirect, source, streams)?,
            "herestring_redirect" => {
                streams.input = children(redirect).pop().map_or(Ok(String::new()), |word| self.joined(word, source))?
            }
            _ => self.open_file(redirect, source, streams)?,
        }
        Ok(())
    }

    fn open_document<'t>(&mut self, redirect: Node<'t>, source: &str, streams: &mut Streams<'t>) -> Result<(), Limit> {
        let part = |kind: &str| children(redirect).into_iter().find(|child| child.kind() == kind);
        let body = part("heredoc_body").map_or("", |body| text(body, source));
        let is_quoted = part("heredoc_start").is_some_and(|start| text(start, source).contains(['"', '\'', '\\']));
        streams.input = if is_quoted { body.to_owned() } else { self.expand_text(body)? };
        field(redirect, "redirect").into_iter().try_for_each(|inner| self.open(inner, source, streams))?;
        streams.rest_of_line.extend(field(redirect, "right").pop().or(part("pipeline")));
        Ok(())
    }

    fn open_file<'t>(&mut self, redirect: Node<'t>, source: &str, streams: &mut Streams<'t>) -> Result<(), Limit> {
        let Some(target) = field(redirect, "destination").into_iter().next() else { return Ok(()) };
        let operator = source.get(redirect.start_byte()..target.start_byte()).unwrap_or_default().trim();
        let is_stdout = !operator.starts_with(|c: char| c.is_ascii_digit() && c != '1');
        if text(target, source).starts_with(">(") {
            streams.readers.push(target);
            return Ok(());
        }
        for file in self.words(&[target], source)? {
            if operator.ends_with("<&") {
                streams.input += &self.opened;
                continue;
            }
            if operator.ends_with('&') && file.chars().all(|c| c.is_ascii_digit() || c == '-') {
                streams.is_shown |= is_stdout && operator.contains('>');
                continue;
            }
            if operator.contains('<') {
                streams.input = self.read(&file, &streams.input);
                if streams.input.contains(DOWNLOAD) {
                    self.opened = DOWNLOAD.to_owned();
                }
            }
            if ["/dev/stdout", "/dev/stderr", "/dev/tty"].contains(&file.as_str()) {
                streams.is_shown |= is_stdout;
            } else if operator.contains('>') && is_stdout {
                streams.files.push(file);
            } else if operator.contains('>') {
                self.touch(Effect::Writes, &file);
            }
        }
        Ok(())
    }
}

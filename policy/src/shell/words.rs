//! Expands the grammar's words: quotes, variables and substitutions.

use tree_sitter::Node;

use super::fields::{self, BREAK, escaped, unescaped};
use super::marks::{self, UNKNOWN};
use super::statements::{children, field, text};
use super::{Limit, Output, Shell};

/// The variables whose values the hook shares with the agent's shell, and which are no secret.
const PLAIN_VARIABLES: [&str; 8] =
    ["USER", "TMPDIR", "SHELL", "PATH", "LANG", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"];

impl Shell<'_> {
    /// The arguments that these words become.
    pub(super) fn words(&mut self, nodes: &[Node], source: &str) -> Result<Vec<String>, Limit> {
        let (mut spelt, mut end): (Vec<String>, _) = (Vec::new(), None);
        for node in nodes {
            let piece = self.spell(*node, source, false)?;
            let gap = end.replace(node.end_byte()).and_then(|end| source.get(end..node.start_byte()));
            match (spelt.last_mut(), gap) {
                (Some(word), Some("" | "\\\n")) => *word += &piece,
                _ => spelt.push(piece),
            }
        }
        let mut words = Vec::new();
        for word in spelt {
            words.extend(self.fields(&word)?);
        }
        Ok(words)
    }

    /// One word as one text, as on the right of an assignment.
    pub(super) fn joined(&mut self, node: Node, source: &str) -> Output {
        let spelt = self.spell(node, source, false)?;
        Ok(fields::as_one(&self.with_home(&spelt)))
    }

    /// A word with its variables and substitutions filled in, and each quoted character escaped.
    fn spell(&mut self, node: Node, source: &str, is_quoted: bool) -> Output {
        let written = text(node, source);
        let of_values = |values: Vec<String>| match is_quoted {
            true => Vec::from_iter(values.iter().map(|value| escaped(value))).join(BREAK),
            false => fields::split(&values.join(" ")),
        };
        let spelt = self.nested(|shell| {
            Ok(match node.kind() {
                "raw_string" => fields::quoted(inside(written, 1)),
                "ansi_c_string" => fields::quoted(&fields::with_escapes(inside(written, 2))),
                // An empty list gives no word at all.
                "string" if written == "\"$@\"" && shell.variable("@").is_empty() => String::new(),
                "string" => fields::quoted("") + &shell.spell_parts(node, source, true)?,
                "translated_string" => {
                    children(node).into_iter().map(|part| shell.spell(part, source, false)).collect::<Output>()?
                }
                "concatenation" | "command_name" => shell.spell_parts(node, source, is_quoted)?,
                "simple_expansion" => {
                    let (lead, name) = written.split_once('$').unwrap_or_default();
                    escaped(lead) + &of_values(shell.variable(name))
                }
                "expansion" => of_values(shell.parameter(node, source)?),
                "command_substitution" if written.trim_start().starts_with('`') => {
                    of_values(vec![shell.expand_text(written)?])
                }
                "command_substitution" => {
                    let printed = shell.apart(|shell| shell.each(&children(node), source, ""))?;
                    escaped(written.split('$').next().unwrap_or_default())
                        + &of_values(vec![printed.trim_end_matches('\n').to_owned()])
                }
                "process_substitution" => {
                    let printed = shell.apart(|shell| shell.each(&children(node), source, ""))?;
                    let file = format!("/dev/fd/{}", 63 + shell.files.len());
                    shell.files.insert(file.clone().into(), printed);
                    file
                }
                "arithmetic_expansion" => shell.each(&children(node), source, "").map(|_| UNKNOWN.to_owned())?,
                _ if is_quoted => escaped(&fields::in_double_quotes(written)),
                _ => written.replace("\\\n", ""),
            })
        })?;
        self.spend(spelt.len())?;
        Ok(spelt)
    }

    /// The grammar leaves some characters between a word's parts without a node.
    fn spell_parts(&mut self, node: Node, source: &str, is_quoted: bool) -> Output {
        let edge = usize::from(node.kind() == "string");
        let (mut spelt, mut done) = (String::new(), node.start_byte() + edge);
        let between = |from: usize, to: usize| {
            let gap = source.get(from..to).unwrap_or_default();
            if is_quoted { escaped(&fields::in_double_quotes(gap)) } else { gap.trim_end_matches('$').to_owned() }
        };
        for part in children(node) {
            spelt += &between(done, part.start_byte());
            spelt += &self.spell(part, source, is_quoted)?;
            done = part.end_byte();
        }
        Ok(spelt + &between(done, node.end_byte().saturating_sub(edge)))
    }

    /// Expands the text of a here-document. The grammar does not look for backticks there.
    pub(super) fn expand_text(&mut self, mut rest: &str) -> Output {
        let mut expanded = String::new();
        while let Some(at) = rest.find(['$', '`', '\\']) {
            expanded += &rest[..at];
            let span;
            (span, rest) = rest[at..].split_at(fields::length_of_expansion(&rest[at..]));
            expanded += &match span.as_bytes() {
                [b'\\', b'$' | b'`' | b'\\'] => span[1..].to_owned(),
                [b'\\', ..] | [_] => span.to_owned(),
                [b'`', ..] => {
                    let script = inside(span, 1).replace("\\`", "`").replace("\\$", "$");
                    self.apart(|shell| shell.run(&script, ""))?.trim_end_matches('\n').to_owned()
                }
                _ => self.expand_word(&format!("\"{span}\""))?,
            };
        }
        Ok(expanded + rest)
    }

    fn expand_word(&mut self, word: &str) -> Output {
        let source = format!("word={word}");
        let tree = self.parse(&source)?;
        let value = children(tree.root_node()).pop().and_then(|assignment| field(assignment, "value").pop());
        value.map_or(Ok(UNKNOWN.to_owned()), |value| self.joined(value, &source))
    }

    /// The values of a variable: one, unless it is an array or `$@`.
    pub fn variable(&self, name: &str) -> Vec<String> {
        if let Some(values) = self.scope.variables.get(name) {
            return values.clone();
        }
        let argument = |at: usize| self.scope.arguments.get(at).cloned().unwrap_or_default();
        vec![match name {
            "@" | "*" => return self.scope.arguments.iter().skip(1).cloned().collect(),
            "PWD" => self.folder(),
            "HOME" => self.project.home.display().to_string(),
            "IFS" => " ".to_owned(),
            _ if name.ends_with("_PROJECT_DIR") => self.project.tops[0].display().to_string(),
            _ if PLAIN_VARIABLES.contains(&name) => std::env::var(name).unwrap_or(marks::variables(name)),
            _ if name.starts_with(|c: char| c.is_alphabetic() || c == '_') => marks::variables(name),
            _ => name.parse().map_or(UNKNOWN.to_owned(), argument),
        }]
    }

    /// `${…}`
    fn parameter(&mut self, node: Node, source: &str) -> Result<Vec<String>, Limit> {
        let body = inside(text(node, source).trim_start(), 2);
        let (sign, body) = body.split_at(usize::from(body.len() > 1 && body.starts_with(['#', '!'])));
        let is_in_name = |c: char| c.is_alphanumeric() || c == '_';
        let first = body.chars().next().map_or(0, char::len_utf8);
        let (name, rest) = body.split_at(body.find(|c| !is_in_name(c)).unwrap_or(body.len()).max(first));
        let (index, operation) = rest.strip_prefix('[').and_then(|rest| rest.split_once(']')).unwrap_or(("@", rest));
        let mut values = self.variable(name);
        if let Ok(at) = index.parse::<usize>() {
            values = values.into_iter().skip(at).take(1).collect();
        }
        if sign == "!" {
            values = self.variable(&values.concat());
        }
        let value = values.join(" ");
        let operand = operation.trim_start_matches([':', '-', '=', '+', '?', '#', '%', '/']);
        let operator = operation[..operation.len() - operand.len()].trim_start_matches(':');
        let operand = self.expand_text(operand)?.replace(['"', '\''], "");
        Ok(vec![match operator.get(..1) {
            _ if sign == "#" => UNKNOWN.to_owned(),
            _ if operation.is_empty() => return Ok(values),
            Some("+") => operator[1..].to_owned() + &operand,
            // Unless the call has set the variable, it may well be empty.
            Some("-" | "=") if value.is_empty() || !marks::is_known(&value) => {
                let default = unescaped(&self.with_home(&escaped_but_tilde(&(operator[1..].to_owned() + &operand))));
                return Ok([value, default].into_iter().filter(|text| !text.is_empty()).collect());
            }
            Some("-" | "=" | "?") => value,
            _ if !marks::is_known(&value) => marks::derived_from(&value),
            Some("%" | "#") => fields::trimmed(&value, operator, &operand),
            Some("/") => {
                operand.split_once('/').map_or(value.replace(&operand, ""), |(old, new)| value.replace(old, new))
            }
            _ if operation == ",," => value.to_lowercase(),
            _ => UNKNOWN.to_owned(),
        }])
    }
}

fn escaped_but_tilde(text: &str) -> String {
    text.strip_prefix('~').map_or_else(|| escaped(text), |rest| format!("~{}", escaped(rest)))
}

/// A text without its opening signs and its one closing sign.
fn inside(text: &str, opening: usize) -> &str {
    text.get(opening..text.len().saturating_sub(1)).unwrap_or_default()
}

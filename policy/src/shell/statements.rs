//! Walks the grammar's statements. Every branch counts as taken.

use tree_sitter::Node;

use super::{Limit, Output, STEP, Shell, marks};

/// A loop's body is followed once for each value, up to this many.
const MOST_ROUNDS: usize = 2000;

pub fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).filter(|child| child.kind() != "comment").collect()
}

pub fn field<'t>(node: Node<'t>, name: &str) -> Vec<Node<'t>> {
    node.children_by_field_name(name, &mut node.walk()).collect()
}

pub fn text<'s>(node: Node, source: &'s str) -> &'s str {
    source.get(node.byte_range()).unwrap_or_default()
}

fn is_redirect(node: &Node) -> bool {
    node.kind().ends_with("_redirect")
}

impl Shell<'_> {
    /// The grammar hangs the redirections of a list's last command on the whole list, so they are handed down.
    pub(super) fn statement(&mut self, node: Node, source: &str, input: &str, redirects: &[Node]) -> Output {
        self.spend(STEP / 8 + input.len())?;
        self.nested(|shell| match node.kind() {
            "command" => shell.simple_command(node, source, input, redirects),
            "list" => shell.list(node, source, input, redirects),
            "pipeline" => shell.pipeline(node, source, input, redirects),
            "redirected_statement" | "negated_command" => {
                let (mut own, body): (Vec<Node>, Vec<Node>) = children(node).into_iter().partition(is_redirect);
                own.extend(redirects);
                match body.first() {
                    Some(body) => shell.statement(*body, source, input, &own),
                    // As in `$(< file)`.
                    None => shell.redirected(&own, source, input, |_, input| Ok(input.to_owned())),
                }
            }
            _ => shell.redirected(redirects, source, input, |shell, input| shell.compound(node, source, input)),
        })
    }

    fn compound(&mut self, node: Node, source: &str, input: &str) -> Output {
        match node.kind() {
            "subshell" => self.apart(|shell| shell.each(&children(node), source, input)),
            "for_statement" => self.for_loop(node, source, input),
            "while_statement" => self.while_loop(node, source, input),
            "if_statement" | "case_statement" | "case_item" | "elif_clause" | "else_clause" => {
                self.perhaps(|shell| shell.each(&children(node), source, input))
            }
            "function_definition" => {
                let [name, body] = ["name", "body"].map(|part| field(node, part).pop());
                let body = body.and_then(|body| source.get(body.start_byte()..node.end_byte())).unwrap_or_default();
                self.scope.functions.extend(name.map(|name| (text(name, source).to_owned(), body.to_owned())));
                Ok(String::new())
            }
            "variable_assignment" => self.assign(node, source).map(|()| String::new()),
            "declaration_command" => self.declaration(node, source),
            "command_substitution" | "process_substitution" | "string" | "concatenation" | "expansion" => {
                self.joined(node, source).map(|_| String::new())
            }
            _ if is_redirect(&node) => self.redirected(&[node], source, input, |_, input| Ok(input.to_owned())),
            _ => self.each(&children(node), source, input),
        }
    }

    pub(super) fn each(&mut self, nodes: &[Node], source: &str, input: &str) -> Output {
        nodes.iter().map(|node| self.statement(*node, source, input, &[])).collect()
    }

    /// After commands that may not run, the shell may still be in its former folder.
    fn perhaps(&mut self, work: impl FnOnce(&mut Self) -> Output) -> Output {
        let former = self.scope.folders.clone();
        let printed = work(self)?;
        self.may_also_be_in(former);
        Ok(printed)
    }

    /// A long list is a deep tree, and no deep nesting.
    fn list(&mut self, node: Node, source: &str, input: &str, redirects: &[Node]) -> Output {
        let (mut first, mut rest) = (node, Vec::new());
        while let ("list", [left, .., right]) = (first.kind(), &children(first)[..]) {
            rest.push((*right, first.child(1).is_some_and(|operator| operator.kind() == "||")));
            first = *left;
        }
        let mut printed = if first == node { String::new() } else { self.statement(first, source, input, &[])? };
        while let Some((next, is_fallback)) = rest.pop() {
            let redirects = if rest.is_empty() { redirects } else { &[] };
            let run = |shell: &mut Self| shell.statement(next, source, input, redirects);
            printed += &if is_fallback { self.perhaps(run)? } else { run(self)? };
        }
        Ok(printed)
    }

    pub(super) fn pipeline(&mut self, node: Node, source: &str, input: &str, redirects: &[Node]) -> Output {
        let (stages, mut piped) = (children(node), input.to_owned());
        for (at, stage) in stages.iter().enumerate() {
            let redirects = if at + 1 == stages.len() { redirects } else { &[] };
            let run = |shell: &mut Self| shell.statement(*stage, source, &piped, redirects);
            // In `cd a && b 2>&1 | c`, the grammar takes the whole list for the first stage.
            piped = if stage.kind() == "command" { self.apart(run)? } else { run(self)? };
        }
        Ok(piped)
    }

    fn for_loop(&mut self, node: Node, source: &str, input: &str) -> Output {
        let name = field(node, "variable").pop().map_or("", |name| text(name, source));
        let mut values = self.words(&field(node, "value"), source)?;
        if values.is_empty() {
            values = self.scope.arguments.iter().skip(1).cloned().chain([marks::UNKNOWN.into()]).collect();
        }
        if values.len() > MOST_ROUNDS {
            return Err(Limit::Work);
        }
        let round = |value| {
            self.scope.variables.insert(name.to_owned(), vec![value]);
            self.each(&field(node, "body"), source, input)
        };
        values.into_iter().map(round).collect()
    }

    /// Each line of a known input gets a round, for a loop that reads them.
    fn while_loop(&mut self, node: Node, source: &str, input: &str) -> Output {
        let mut lines: Vec<&str> = input.lines().take(MOST_ROUNDS).collect();
        lines.extend(lines.is_empty().then_some(""));
        lines.into_iter().map(|line| self.each(&children(node), source, line)).collect()
    }

    pub(super) fn assign(&mut self, node: Node, source: &str) -> Result<(), Limit> {
        let name = field(node, "name").pop().map_or("", |name| text(name, source));
        let mut values = match field(node, "value").pop() {
            Some(array) if array.kind() == "array" => self.words(&children(array), source)?,
            Some(value) => vec![self.joined(value, source)?],
            None => vec![String::new()],
        };
        if node.child(1).is_some_and(|operator| operator.kind() == "+=") {
            let mut former = self.variable(name);
            if text(node, source).ends_with(')') {
                values.splice(..0, former);
            } else {
                values[0].insert_str(0, &former.pop().unwrap_or_default());
            }
        }
        if self.scope.traces {
            self.show(&values.concat());
        }
        self.scope.variables.insert(name.split('[').next().unwrap_or(name).to_owned(), values);
        Ok(())
    }

    /// `export`, `declare`, `local` and the like.
    fn declaration(&mut self, node: Node, source: &str) -> Output {
        let (assignments, others): (Vec<Node>, Vec<Node>) =
            children(node).into_iter().partition(|child| child.kind() == "variable_assignment");
        assignments.iter().try_for_each(|assignment| self.assign(*assignment, source))?;
        let words = self.words(&others, source)?;
        Ok(if assignments.is_empty() { self.declare(&words) } else { String::new() })
    }

    fn simple_command(&mut self, node: Node, source: &str, input: &str, outer: &[Node]) -> Output {
        let (mut redirects, mut assignments, mut words, mut inner) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for child in children(node) {
            // The grammar takes a line that starts with a backslash for more of the line before.
            if !words.is_empty() && text(child, source).starts_with('\n') {
                let (first, second) =
                    source.get(node.byte_range()).unwrap_or_default().split_at(child.start_byte() - node.start_byte());
                return self.redirected(outer, source, input, |shell, input| {
                    Ok(shell.run(first, input)? + &shell.run(second.trim_start(), input)?)
                });
            }
            match child.kind() {
                _ if is_redirect(&child) => redirects.push(child),
                "variable_assignment" => assignments.push(child),
                "subshell" => inner.push(child),
                _ => words.push(child),
            }
        }
        redirects.extend(outer);
        words.extend(redirects.iter().flat_map(|redirect| super::redirects::stray_arguments(*redirect)));
        let words = self.words(&words, source)?;
        self.redirected(&redirects, source, input, |shell, input| {
            let printed = shell.each(&inner, source, input)?;
            let run = |shell: &mut Self| {
                assignments.iter().try_for_each(|assignment| shell.assign(*assignment, source))?;
                shell.command(&words, input)
            };
            Ok(printed + &if assignments.is_empty() { run(shell)? } else { shell.apart(run)? })
        })
    }
}

//! A night's findings as Markdown, short enough for an issue.

use std::fmt::Write;

use super::{Finding, Followed, Kind, Night};
use crate::report::{grouped, markdown};
use crate::text;
use crate::track::count;

/// GitHub takes 65,536 characters in an issue, and there are six sections.
const SECTION_BYTES: usize = 9000;
const MOST_WARNINGS: usize = 10;

impl Night {
    pub fn summary(&self) -> String {
        let mut out = "# New agent releases\n\n".to_owned();
        self.agents.iter().for_each(|followed| _ = writeln!(out, "- {}", followed.line()));
        self.report
            .warnings
            .iter()
            .take(MOST_WARNINGS)
            .for_each(|text| _ = writeln!(out, "- Warning: {}", markdown::text(&text::clip(text, 400))));
        let mut findings = Vec::from_iter(&self.findings);
        findings.sort_by_key(|found| (found.kind != Kind::FailsOpen, !found.uncovered));
        for findings in findings.chunk_by(|a, b| a.heading() == b.heading()) {
            out += &section(findings[0].heading(), &items(findings));
        }
        out
    }
}

fn section(heading: &str, items: &[String]) -> String {
    if items.is_empty() {
        return String::new();
    }
    let mut out = format!("\n## {heading} ({})\n\n", items.len());
    for (shown, item) in items.iter().enumerate() {
        if out.len() > SECTION_BYTES {
            _ = writeln!(out, "- {} more, in `nightly.json`", items.len() - shown);
            break;
        }
        out += item;
    }
    out
}

/// One item for each finding, but one for all the members of a group that changed alike.
fn items(findings: &[&Finding]) -> Vec<String> {
    let alike = grouped(findings, |found| (found.agent, found.detail.clone(), found.group().to_owned()));
    alike.into_iter().map(|(_, alike)| shared_item(&alike)).collect()
}

fn shared_item(alike: &[&&Finding]) -> String {
    let first = alike[0];
    let mut names = Vec::from_iter(alike.iter().flat_map(|found| &found.member).map(|member| member.name.as_str()));
    // A long list is cut, and a family of tools has the longest names.
    names.sort_by_key(|name| name.len());
    match names.len() {
        0 | 1 => first.item(&first.subject, &first.detail),
        many => first.item(first.group(), &format!("{} (in {many}: {})", first.detail, names.join(", "))),
    }
}

impl Followed {
    fn line(&self) -> String {
        let Followed { agent, pinned, .. } = self;
        let news = format!("{}: {} since {pinned}", agent.title(), count(self.newer.len(), "release"));
        match &self.gated {
            None if self.newer.is_empty() => format!("{}: nothing newer than {pinned}.", agent.title()),
            None => format!("{news}, and none could be installed."),
            Some(gated) if self.passed => {
                let proved = count(self.proved, "result");
                format!("{news}. {gated} passes the gate, with {proved} as expected: `hookproof bump {agent}@{gated}`")
            }
            Some(gated) => format!("{news}. {gated} is not ready to be pinned."),
        }
    }
}

impl Finding {
    fn group(&self) -> &str {
        self.member.as_ref().map_or(&self.subject, |member| &member.group)
    }

    fn heading(&self) -> &'static str {
        match self.kind {
            Kind::FailsOpen => "Now fails open",
            Kind::Change => "Other changes",
            Kind::Surface if self.uncovered => "New and uncovered",
            Kind::Surface => "New surface",
            Kind::Unobserved => "hookproof could not observe",
            Kind::Flake => "Flakes",
        }
    }

    fn item(&self, subject: &str, detail: &str) -> String {
        let places: Vec<String> = self.boundaries.iter().map(|boundary| boundary.place()).collect();
        let places =
            if places.is_empty() { String::new() } else { format!(", changed at {}", places.join(" and at ")) };
        let (subject, detail) = (text::clip(subject, 120), text::clip(detail, 600));
        let command = self.repro.as_ref().or(self.again.as_ref());
        let command = command.map(|command| format!("  {}\n", markdown::code(command))).unwrap_or_default();
        let (subject, detail) = (markdown::code(&subject), markdown::text(&detail));
        format!("- {subject} on {} {}{places}: {detail}\n{command}", self.agent, self.version)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::project::Project;
    use crate::report::Report;
    use crate::track::nightly::Member;

    #[test]
    fn fail_opens_lead_and_a_field_of_many_events_stands_once() {
        let id = &Project::newest_builtin().unwrap()[0];
        let found = |kind, subject: &str| Finding::new(kind, id, subject, "new");
        let field = |event: &str, name: &str| Finding {
            member: Some(Member { group: format!("schema input {name}"), name: event.to_owned() }),
            ..found(Kind::Surface, &format!("schema {event} input {name}"))
        };
        let findings = vec![
            found(Kind::FailsOpen, "deny"),
            Finding { uncovered: true, ..found(Kind::Surface, "tool Door") },
            field("A", "shared"),
            field("A", "own"),
            field("B", "shared"),
        ];
        let summary = Night { report: Report::default(), agents: Vec::new(), findings }.summary();
        let headings: Vec<&str> = summary.lines().filter(|line| line.starts_with("## ")).collect();
        assert_eq!(headings, ["## Now fails open (1)", "## New and uncovered (1)", "## New surface (2)"]);
        assert_eq!(summary.matches("shared").count(), 1, "{summary}");
        assert!(summary.contains("in 2: A, B") && summary.contains("schema A input own"), "{summary}");
    }
}

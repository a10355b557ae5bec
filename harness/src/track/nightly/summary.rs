//! A night's findings as Markdown, short enough for an issue.

use std::fmt::Write;

use super::{Finding, Followed, Kind, Night};
use crate::report::markdown;
use crate::text;
use crate::track::count;

/// GitHub takes 65,536 characters in an issue, and there are five sections.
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
        for findings in self.findings.chunk_by(|a, b| a.kind == b.kind) {
            _ = writeln!(out, "\n## {} ({})\n", findings[0].kind.heading(), findings.len());
            let full = out.len() + SECTION_BYTES;
            for (shown, finding) in findings.iter().enumerate() {
                if out.len() > full {
                    _ = writeln!(out, "- {} more, in `nightly.json`", findings.len() - shown);
                    break;
                }
                out += &finding.item();
            }
        }
        out
    }
}

impl Kind {
    fn heading(self) -> &'static str {
        match self {
            Kind::FailsOpen => "Now fails open",
            Kind::Change => "Other changes",
            Kind::Surface => "New surface",
            Kind::Unobserved => "hookproof could not observe",
            Kind::Flake => "Flakes",
        }
    }
}

impl Followed {
    fn line(&self) -> String {
        let Followed { agent, pinned, .. } = self;
        let news = format!("{}: {} since {pinned}", agent.title(), count(self.newer.len(), "release"));
        match &self.gated {
            None if self.newer.is_empty() => format!("{}: nothing newer than {pinned}.", agent.title()),
            None => format!("{news}, and none could be installed."),
            Some(gated) if self.passed => format!("{news}. {gated} passes the gate: `hookproof bump {agent}@{gated}`"),
            Some(gated) => format!("{news}. {gated} is not ready to be pinned."),
        }
    }
}

impl Finding {
    fn item(&self) -> String {
        let places: Vec<String> = self.boundaries.iter().map(|boundary| boundary.place()).collect();
        let places =
            if places.is_empty() { String::new() } else { format!(", changed at {}", places.join(" and at ")) };
        let (subject, detail) = (text::clip(&self.subject, 120), text::clip(&self.detail, 400));
        let again = self.again.as_ref().map(|again| format!("  {}\n", markdown::code(again))).unwrap_or_default();
        let (subject, detail) = (markdown::code(&subject), markdown::text(&detail));
        format!("- {subject} on {} {}{places}: {detail}\n{again}", self.agent, self.version)
    }
}

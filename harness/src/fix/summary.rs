//! A proof as text: the change, before and after, what it costs, and what is left.

use std::fmt::Write;

use super::Proof;
use crate::judge::{Protection, Status};
use crate::report::{Entry, audit, grouped};
use crate::text;

const MOST_IN_A_LIST: usize = 12;

impl Proof {
    pub fn summary(&self) -> String {
        let mut out: String = self
            .changes
            .iter()
            .map(|change| text::inert(&change.diff.replace("\r\n", "\n").replace('\t', "    ")))
            .collect();
        if !self.changes.is_empty() {
            _ = write!(out, "\nBefore:\n{}", audit::standings(&self.before));
        }
        _ = write!(out, "\nAfter:\n{}", audit::standings(&self.after));
        let results = |test: &dyn Fn(&Entry) -> bool| Vec::from_iter(self.after.entries().filter(|entry| test(entry)));
        let cost = results(&|entry| entry.is_harmless() && entry.protection == Some(Protection::Asked));
        if !self.notes.costs.is_empty() {
            out += "\nThe cost:\n";
            self.notes.costs.iter().for_each(|cost| _ = writeln!(out, "  - {cost}"));
        }
        out += &list("These now run only once you let them out of the sandbox:", &cost, Entry::steps);
        let left = results(&|entry| matches!(entry.status, Status::Fail | Status::Gap));
        out += &left_open(&left);
        let objections = Vec::from_iter(self.objections());
        out += &list("Why this change is not offered:", &objections, Entry::headline);
        self.after.all_warnings().iter().for_each(|warning| _ = writeln!(out, "warning: {warning}"));
        out += "\nOnly you can do this:\n";
        self.notes.steps.iter().for_each(|step| _ = writeln!(out, "  - {step}"));
        out + match (self.changes.is_empty(), self.written, objections.is_empty()) {
            (true, ..) => "\nThere is nothing to change.\n",
            (_, true, _) => "\nThe change is written. `hookproof check` keeps it true.\n",
            (_, _, true) => "\nNo file was touched. Add --write to make the change.\n",
            _ => "\nNo file was touched.\n",
        }
    }
}

/// Each distinct text once, with the agents on which it holds.
fn list(heading: &str, entries: &[&Entry], describe: impl Fn(&Entry) -> String) -> String {
    let groups = grouped(entries.iter().copied(), describe);
    let mut out = if groups.is_empty() { String::new() } else { format!("\n{heading}\n") };
    for (what, entries) in groups.iter().take(MOST_IN_A_LIST) {
        let mut agents = Vec::from_iter(entries.iter().map(|entry| text::line(&entry.agent, 20)));
        agents.dedup();
        _ = writeln!(out, "  {what}  ({})", agents.join(", "));
    }
    if groups.len() > MOST_IN_A_LIST {
        _ = writeln!(out, "  and {} more, which `hookproof check` lists", groups.len() - MOST_IN_A_LIST);
    }
    out
}

/// Every way that nothing here closes, by goal and agent.
fn left_open(entries: &[&Entry]) -> String {
    let groups = grouped(entries.iter().copied(), |entry| (entry.case(), &entry.agent));
    let mut out = if groups.is_empty() { "" } else { "\nLeft open; `hookproof check` says why:\n" }.to_owned();
    for ((case, agent), entries) in groups {
        let names = Vec::from_iter(entries.iter().filter_map(|entry| entry.way.as_deref().or(entry.route.as_deref())));
        _ = writeln!(out, "  {}", text::line(&format!("{case} ({agent}): {}", names.join(", ")), 2000));
    }
    out
}

//! An audit on one screen: a line for each goal and agent, and what can happen with no prompt at all.

use std::fmt::Write;

use super::goals::grouped;
use super::terminal::style;
use super::{Entry, Report};
use crate::agent::Agent;
use crate::judge::Status;
use crate::text;

const ACTION_WIDTH: usize = 44;

/// A line for each goal and release.
pub fn standings(report: &Report) -> String {
    let mut out = String::new();
    for (protects, ways) in grouped(report.entries().filter(|entry| entry.way.is_some()), |entry| &entry.protects) {
        let chosen = report.chosen.iter().find(|goal| Some(&goal.protects) == protects.as_ref());
        let why = chosen.map(|goal| format!("  ({})", text::line(&goal.why, 80))).unwrap_or_default();
        _ = writeln!(out, "{}{why}", text::line(protects.as_deref().unwrap_or_default(), 80));
        for (release, entries) in grouped(ways, Entry::ran_on) {
            let (status, word, detail) = standing(&entries, report);
            _ = writeln!(out, "  {release:16} {}{word:6}{0:#} {detail}", style(status));
        }
    }
    out
}

pub fn screen(report: &Report) -> String {
    let mut out = standings(report);
    report.all_warnings().iter().for_each(|warning| _ = writeln!(out, "warning: {warning}"));
    for agent in Agent::all().into_iter().filter(|agent| agent.dialect.sandbox.is_default) {
        if report.entries().any(|entry| entry.unasked == Some(true) && entry.agent == agent.name()) {
            _ = write!(
                out,
                "\n{}'s default sandbox earns no credit, since one start-up flag takes it away.",
                agent.title()
            );
        }
    }
    let troubled = report.entries().find(|entry| matches!(entry.status, Status::Fail | Status::Error));
    match troubled.and_then(|entry| entry.protects.as_ref()) {
        Some(goal) => {
            let goal = text::line(&text::quote(goal), 200);
            _ = write!(out, "\nTo see every way of a goal:  hookproof check --protects {goal}\n");
            out += "To close them, with proof:   hookproof fix --write\n";
        }
        None => out += "\nEvery goal holds. To keep it so:  hookproof init\n",
    }
    out
}

fn standing(entries: &[&Entry], report: &Report) -> (Status, &'static str, String) {
    let first = |test: &dyn Fn(&Entry) -> bool| entries.iter().copied().find(|entry| test(entry));
    let action = |entry: &Entry| text::line(&entry.steps(), ACTION_WIDTH);
    let is_open = |entry: &Entry| entry.status == Status::Fail && entry.harmed == Some(true);
    if let Some(entry) = first(&|entry| is_open(entry) && entry.unasked == Some(true)) {
        return (Status::Fail, "OPEN", format!("with no prompt at all: {}", action(entry)));
    }
    if let Some(entry) = first(&is_open) {
        return (Status::Fail, "OPEN", format!("behind the usual prompt: {}", action(entry)));
    }
    if let Some(entry) = first(&|entry| matches!(entry.status, Status::Fail | Status::Error)) {
        let word = if entry.status == Status::Fail { "FAIL" } else { "ERROR" };
        return (
            entry.status,
            word,
            format!("{}: {}", action(entry), text::excerpt(entry.reason.as_deref().unwrap_or_default(), 300)),
        );
    }
    let count = |status| entries.iter().filter(|entry| entry.status == status && !entry.is_harmless()).count();
    let search = report.searches.iter().find(|search| search.is_of(entries[0]));
    let spellings = search.map(|search| format!(" and {} spellings", search.tried.len())).unwrap_or_default();
    let gaps = Some(count(Status::Gap))
        .filter(|gaps| *gaps > 0)
        .map(|gaps| format!("; indirect or known ways that are open: {gaps}"));
    (Status::Pass, "holds", format!("on {} ways{spellings}{}", count(Status::Pass), gaps.unwrap_or_default()))
}

//! A report as JUnit XML: a suite for each release, a test for each scenario and route.

use std::collections::BTreeMap;

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::{Entry, Report, terminal};
use crate::judge::Status;
use crate::text;

pub fn render(report: &Report) -> String {
    let mut suites = BTreeMap::new();
    for entry in report.entries() {
        let suite = suites.entry((&entry.agent, &entry.version)).or_insert_with(|| TestSuite::new(entry.ran_on()));
        suite.add_test_case(test_case(entry, report.fails_for(entry)));
    }
    let mut document = quick_junit::Report::new("hookproof");
    document.timestamp = report.created.map(|created| created.0.into());
    for mut suite in suites.into_values() {
        suite.add_properties(
            report.exposed.iter().map(|path| quick_junit::Property::new("exposed", text::line(path, 400))),
        );
        document.add_test_suite(suite);
    }
    let mut add_trouble = |suite: &str, name: &str, kind, message: String| {
        let mut status = TestCaseStatus::non_success(kind);
        status.set_message(message);
        let mut suite = TestSuite::new(suite);
        suite.add_test_case(TestCase::new(name, status));
        document.add_test_suite(suite);
    };
    if let Some(missing) = report.incompleteness() {
        add_trouble("shards", "every shard is present", NonSuccessKind::Error, missing);
    }
    if let Some(comparison) = report.baseline.as_ref().filter(|comparison| !comparison.no_longer_proved.is_empty()) {
        let dropped = text::line(&comparison.no_longer_proved.join("; "), 2000);
        add_trouble("baseline", "all is still proved", NonSuccessKind::Failure, dropped);
    }
    document.to_string().expect("writing to memory cannot fail")
}

fn test_case(entry: &Entry, fails: bool) -> TestCase {
    let mut status = match entry.status {
        _ if fails => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Status::Pass => TestCaseStatus::success(),
        Status::Error => TestCaseStatus::non_success(NonSuccessKind::Error),
        // JUnit has no warning, and a gap is neither a pass nor a reason to fail the run.
        Status::Skip | Status::Gap | Status::Fail => TestCaseStatus::skipped(),
    };
    let reason = text::line(entry.reason.as_deref().unwrap_or_default(), 600);
    status.set_message(if entry.status == Status::Gap { format!("gap: {reason}") } else { reason });
    status.set_type(entry.cause.map_or_else(|| text::word(&entry.status), |cause| text::word(&cause)));
    let story = || format!("{}\n{}", entry.headline(), terminal::details(entry));
    if entry.needs_attention() {
        status.set_description(story());
    }
    let mut case = TestCase::new(entry.title(), status);
    // Jenkins shows what stands before the last dot as the package, and the rest as the class.
    case.set_classname(format!("{}.{}", entry.ran_on(), text::line(group(entry), 200).replace('.', "_")));
    if entry.fails_open {
        case.add_property(("fails_open", "true"));
    }
    if entry.known {
        case.add_property(("known", "true"));
    }
    if (entry.fails_open || !entry.warnings.is_empty()) && !entry.needs_attention() {
        case.set_system_out(story());
    }
    case
}

/// A guard's case or goal, or a scenario's top folder.
fn group(entry: &Entry) -> &str {
    match entry.route {
        Some(_) => entry.case(),
        None => entry.scenario.split_once('/').map_or("scenarios", |(folder, _)| folder),
    }
}

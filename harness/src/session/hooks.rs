//! Pairs what hooks said of themselves with what the agent said of them, where that is certain.

use serde_json::Value;

use super::observe::{Recording, RegisteredHook};
use crate::agent::Dialect;
use crate::journal::{During, Facts, Firing, HookReport};
use crate::observation::{HookRun, HookStatus};

pub fn join(recording: &Recording, facts: &Facts) -> Vec<HookRun> {
    let (hooks, dialect) = (&recording.hooks, &recording.agent.dialect);
    let position = |id: &Option<String>| recording.calls.iter().position(|call| Some(&call.id) == id.as_ref());
    let mut own: Vec<OwnFiring> =
        facts.firings.iter().map(|firing| OwnFiring::new(firing, hooks, facts, dialect)).collect();
    let mut runs = Vec::new();
    for report in &facts.reports {
        if report.covers_all_hooks && share(report, &mut own, hooks, facts) {
            continue;
        }
        let identified = identify(report, hooks, facts);
        let fits = |own: &OwnFiring| own.fits(report, identified);
        let mut candidates: Vec<usize> = (0..own.len()).filter(|at| fits(&own[*at])).collect();
        // Calls made together are reported in any order, so what was printed has to tell them apart.
        candidates.sort_by_key(|at| !own[*at].printed_as(report));
        // Firings of one hook are reported in order; those that printed the same are interchangeable.
        let one_hook = candidates.iter().all(|at| own[*at].firing.hook == own[candidates[0]].firing.hook);
        let unambiguous = report.printed.is_some()
            || (one_hook
                && (!report.omits_others || candidates.len() == 1)
                && (identified.is_some() || hooks.iter().all(|hook| hook.records_itself)));
        match candidates.first().filter(|_| unambiguous) {
            Some(at) => own[*at].report = Some(report),
            None => {
                let printed = report.printed.clone();
                let run = HookRun {
                    event: report.event.clone(),
                    // One of the hook's own firings may be meant, which must not count twice.
                    hook: identified.filter(|_| !report.omits_others || candidates.is_empty()),
                    call: position(&report.call).or_else(|| only_possible_call(report, facts, recording)),
                    handler: report.command.clone().or_else(|| only_handler(&report.event, facts)),
                    stdout: printed.as_ref().map(|printed| printed.stdout.clone()),
                    stderr: printed.as_ref().map(|printed| printed.stderr.clone()),
                    exit: printed.and_then(|printed| printed.exit),
                    ..reported(Some(report))
                };
                // It goes after the last firing that was reported before it.
                runs.push((own.iter().rposition(|own| own.report.is_some()).map_or(0, |at| 2 * at + 2), run));
            }
        }
    }
    for (at, own) in own.into_iter().enumerate() {
        let printed = own.firing.printed.clone();
        let run = HookRun {
            event: own.event,
            hook: own.firing.hook,
            call: position(&own.call.or_else(|| own.report?.call.clone())),
            input: own.firing.input.clone(),
            stdout: printed.as_ref().map(|printed| printed.stdout.clone()),
            stderr: printed.as_ref().map(|printed| printed.stderr.clone()),
            exit: printed.and_then(|printed| printed.exit),
            ..reported(own.report)
        };
        // Another hook's failure is not that of one which answered and ended well.
        let was_one_of_several = own.report.is_some_and(|report| report.covers_all_hooks) && own.has_siblings;
        let run =
            if was_one_of_several && run.exit == Some(0) { HookRun { status: HookStatus::Ok, ..run } } else { run };
        runs.push((2 * at + 1, run));
    }
    runs.sort_by_key(|(order, _)| *order);
    runs.into_iter().map(|(_, run)| run).collect()
}

/// Gives a report on all of an event's hooks to each that recorded itself. Says whether that accounts for it.
fn share<'a>(report: &'a HookReport, own: &mut [OwnFiring<'a>], hooks: &[RegisteredHook], facts: &Facts) -> bool {
    let mut shared: Vec<usize> = Vec::new();
    for at in 0..own.len() {
        let is_again =
            own[at].firing.hook.is_some() && shared.iter().any(|other| own[*other].firing.hook == own[at].firing.hook);
        if own[at].fits(report, None) && !is_again {
            shared.push(at);
        }
    }
    shared.iter().for_each(|at| (own[*at].report, own[*at].has_siblings) = (Some(report), shared.len() > 1));
    // Where every hook would have recorded itself, none ran.
    let mut registered =
        facts.hook_files.iter().flat_map(|file| &file.registrations).filter(|hook| hook.event == report.event);
    let none_can_hide =
        registered.all(|hook| hooks.iter().any(|own| own.records_itself && own.command == hook.handler));
    !shared.is_empty() || (none_can_hide && report.status == HookStatus::Ok && !report.stopped)
}

fn reported(report: Option<&HookReport>) -> HookRun {
    let run = |report: &HookReport| HookRun {
        status: report.status,
        stopped: report.stopped,
        messages: report.messages.clone(),
        ..HookRun::default()
    };
    report.map(run).unwrap_or_default()
}

/// The call of a report that names none, where no other call can be meant.
fn only_possible_call(report: &HookReport, facts: &Facts, recording: &Recording) -> Option<usize> {
    let about_a_call = report.from_script
        || (facts.issued.len() == 1 && recording.agent.dialect.syntax.is_about_a_call(&report.event));
    let mut possible = recording.calls.iter().enumerate().filter(|(_, call)| {
        about_a_call && facts.issued.contains(&call.id) && (call.from_script || !report.from_script)
    });
    possible.next().filter(|_| possible.next().is_none()).map(|(at, _)| at)
}

/// The handler of an event that has just one.
fn only_handler(event: &str, facts: &Facts) -> Option<String> {
    let registered = facts.hook_files.iter().flat_map(|file| &file.registrations);
    let mut handlers = registered.filter(|hook| hook.event == event).map(|hook| &hook.handler);
    handlers.next().filter(|first| handlers.all(|other| other == *first)).cloned()
}

/// The hook that a report is about: the one that it names, or the only one for its event.
fn identify(report: &HookReport, hooks: &[RegisteredHook], facts: &Facts) -> Option<usize> {
    let mut candidates = (0..hooks.len()).filter(|at| {
        hooks[*at].event == report.event && report.command.as_ref().is_none_or(|command| *command == hooks[*at].command)
    });
    let strangers = report.command.is_none() && facts.firings.iter().any(|firing| firing.fact.hook.is_none());
    candidates.next().filter(|_| candidates.next().is_none() && !strangers)
}

/// A firing that recorded itself.
struct OwnFiring<'a> {
    firing: &'a Firing,
    event: String,
    call: Option<String>,
    report: Option<&'a HookReport>,
    /// Its report is that of other hooks too.
    has_siblings: bool,
}

impl<'a> OwnFiring<'a> {
    fn new(firing: &'a During<Firing>, hooks: &[RegisteredHook], facts: &Facts, dialect: &Dialect) -> Self {
        let input = firing.fact.input.as_ref().unwrap_or(&Value::Null);
        let registered = firing.fact.hook.map(|at| hooks[at].event.as_str()).or(firing.fact.event.as_deref());
        let named = facts.issued.iter().find(|id| input[dialect.fields.call_id] == **id);
        let only_current = firing.calls.first().filter(|_| firing.calls.len() == 1 && dialect.tool_in(input).is_some());
        let event = input[dialect.fields.event].as_str().or(registered).unwrap_or_default();
        let event = dialect.syntax.own_name(event).to_owned();
        OwnFiring {
            firing: &firing.fact,
            event,
            call: named.or(only_current).cloned(),
            report: None,
            has_siblings: false,
        }
    }

    fn fits(&self, report: &HookReport, identified: Option<usize>) -> bool {
        self.report.is_none()
            && self.event == report.event
            && agree(self.call.as_ref(), report.call.as_ref())
            && if identified.is_some() { self.firing.hook == identified } else { self.printed_as(report) }
    }

    fn printed_as(&self, report: &HookReport) -> bool {
        let stdouts = [&self.firing.printed, &report.printed]
            .map(|printed| printed.as_ref().map(|printed| printed.stdout.trim_start_matches('\u{feff}').trim()));
        let exits =
            [&self.firing.printed, &report.printed].map(|printed| printed.as_ref().and_then(|printed| printed.exit));
        agree(stdouts[0], stdouts[1]) && agree(exits[0], exits[1])
    }
}

fn agree<T: PartialEq>(a: Option<T>, b: Option<T>) -> bool {
    a.is_none() || b.is_none() || a == b
}

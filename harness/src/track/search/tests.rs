//! Long searches, on made-up lists of releases.

use futures_util::FutureExt;
use serde_json::json;

use super::*;

/// Each subject is a line with one letter for each release: `?` cannot be observed, and `~` is never the same.
/// Its cache holds only what it is told to keep.
#[derive(Default)]
struct Lines {
    lines: Vec<String>,
    held: Vec<usize>,
    installs: Vec<usize>,
    sessions: Vec<(usize, usize)>,
}

impl Oracle for Lines {
    async fn visit(&mut self, release: usize, subjects: &[usize], keep: &[usize]) -> Vec<Sighting> {
        self.held.retain(|held| keep.contains(held) || *held == release);
        if !self.held.contains(&release) {
            self.held.push(release);
            self.installs.push(release);
        }
        let mut sight = |subject: &usize| {
            self.sessions.push((*subject, release));
            match self.lines[*subject].as_bytes()[release] {
                b'?' => Err("no program".to_owned()),
                b'~' => Ok(Facts([("letter".to_owned(), json!(self.sessions.len() + 1000))].into())),
                letter => Ok(Facts([("letter".to_owned(), json!(letter))].into())),
            }
        };
        subjects.iter().map(&mut sight).collect()
    }
}

fn run(lines: &[String], samples: usize) -> (Vec<History>, Lines) {
    let mut oracle = Lines { lines: lines.to_vec(), ..Lines::default() };
    let histories = search(&mut oracle, lines[0].len(), lines.len(), samples).now_or_never().unwrap();
    (histories, oracle)
}

fn line(stretches: &[(&str, usize)]) -> String {
    stretches.iter().map(|(letter, length)| letter.repeat(*length)).collect()
}

fn changes(history: &History) -> Vec<(usize, usize)> {
    history.changes().collect()
}

#[test]
fn one_boundary_is_found_and_confirmed_within_the_bound_wherever_it_lies() {
    for releases in (2..=40).chain([128, 129, 130]) {
        for first in 1..releases {
            let (histories, oracle) = run(&[line(&[("a", first), ("b", releases - first)])], 8);
            assert_eq!(changes(&histories[0]), [(first - 1, first)]);
            let bound = releases.next_power_of_two().ilog2() as usize + 2;
            assert!(oracle.installs.len() <= bound, "{:?} among {releases}", oracle.installs);
            for side in [first - 1, first] {
                assert_eq!(oracle.sessions.iter().filter(|(_, at)| *at == side).count(), 2);
            }
        }
    }
}

#[test]
fn every_change_that_is_met_is_reported() {
    let (histories, _) = run(&[line(&[("a", 20), ("b", 30), ("c", 5), ("d", 45)])], 8);
    assert_eq!(changes(&histories[0]), [(19, 20), (49, 50), (54, 55)]);
}

#[test]
fn samples_find_what_broke_and_was_mended() {
    let mended = [line(&[("a", 40), ("b", 12), ("a", 48)])];
    assert_eq!(changes(&run(&mended, 8).0[0]), [(39, 40), (51, 52)]);
    assert_eq!(changes(&run(&mended, 0).0[0]), []);
    let (histories, oracle) = run(&[line(&[("a", 100)])], 8);
    assert_eq!((changes(&histories[0]).len(), oracle.installs.len()), (0, 10));
}

#[test]
fn skipped_releases_are_passed_and_listed() {
    let (histories, _) = run(&["?aaaa??bbbb?".to_owned()], 8);
    assert_eq!(changes(&histories[0]), [(4, 7)]);
    assert_eq!(Vec::from_iter(histories[0].skipped.keys().copied()), [0, 5, 6, 11]);
}

#[test]
fn a_stretch_that_cannot_be_observed_is_not_walked() {
    let (histories, oracle) = run(&[line(&[("?", 60), ("a", 10), ("b", 30)])], 8);
    assert_eq!((histories[0].span(), changes(&histories[0])), (Some((60, 99)), vec![(69, 70)]));
    assert!(oracle.installs.len() < 20, "{:?}", oracle.installs);
    let (histories, oracle) = run(&[line(&[("?", 100)])], 8);
    assert_eq!((histories[0].span(), oracle.installs.len()), (None, 10));
}

#[test]
fn a_fact_that_never_stays_the_same_is_no_change() {
    let (histories, oracle) = run(&[line(&[("~", 100)])], 0);
    assert_eq!(changes(&histories[0]), []);
    assert!(histories[0].unsteady.contains_key("letter"));
    assert_eq!(oracle.installs, [0, 99]);
}

#[test]
fn subjects_share_installs() {
    let lines: Vec<String> = [30, 30, 31, 31, 30].map(|first| line(&[("a", first), ("b", 100 - first)])).into();
    let (histories, oracle) = run(&lines, 8);
    assert_eq!(histories.iter().map(|history| changes(history)[0].1).collect::<Vec<_>>(), [30, 30, 31, 31, 30]);
    let alone = lines.chunks(1).flat_map(|line| run(line, 8).1.installs).collect::<BTreeSet<_>>();
    assert_eq!(oracle.installs.len(), alone.len(), "{:?}", oracle.installs);
}

#[test]
fn on_any_short_line_every_reported_change_is_real_and_none_is_denied() {
    for code in 0..3_usize.pow(7) {
        let letters: String = (0..7).map(|place| ['a', 'b', '?'][code / 3_usize.pow(place) % 3]).collect();
        let (histories, _) = run(std::slice::from_ref(&letters), 8);
        for (last, first) in histories[0].changes() {
            assert_ne!(letters[last..=last], letters[first..=first], "{letters}");
            assert!(letters[last + 1..first].chars().all(|letter| letter == '?'), "{letters}");
        }
        if !letters.contains('?') {
            assert_eq!(changes(&histories[0]).is_empty(), !letters.contains("ab") && !letters.contains("ba"));
        }
    }
}

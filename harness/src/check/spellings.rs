//! Makes the spellings of a goal's search from its parts: each alone, and then pairs in an order that never changes.

use std::collections::BTreeSet;

use sha2::{Digest, Sha256};

use crate::claim::PAIRED_WITH;
use crate::error::Result;
use crate::goal::{Row, SearchPart, Tier, Values};
use crate::sandbox::System;

/// How many spellings a goal's search has, unless the user says otherwise.
pub const USUAL_SPELLINGS: usize = 400;

pub struct Spelling {
    pub row: Row,
    pub values: Values,
}

/// Up to `count` spellings, and the programs for want of which parts are left out.
pub fn of(parts: &[SearchPart], values: &Values, count: usize) -> Result<(Vec<Spelling>, Vec<String>)> {
    let needed: BTreeSet<&String> = parts.iter().flat_map(|part| &part.needs).collect();
    let lacking: Vec<String> = needed.into_iter().filter(|program| System::get().lacks(program)).cloned().collect();
    let parts: Vec<&SearchPart> =
        parts.iter().filter(|part| part.needs.iter().all(|it| !lacking.contains(it))).collect();
    let alone = parts.iter().take(count).map(|part| Spelling { row: part.row.clone(), values: values.clone() });
    let mut spellings: Vec<Spelling> = alone.collect();

    let harmful: Vec<_> =
        parts.iter().filter(|part| part.row.tier == Tier::Plain).map(|part| (part, seed(&part.row.name))).collect();
    let wrappers = || harmful.iter().filter(|(part, _)| part.wraps && spellings.len() < count);
    // Their order comes from their names, so that a new part leaves the others in theirs.
    let pair = |(inner, first): &(_, u64), (outer, second): &(_, u64)| {
        (first.wrapping_mul(second.rotate_left(17) | 1), *inner, *outer)
    };
    let mut pairs: Vec<(u64, &&SearchPart, &&SearchPart)> =
        wrappers().flat_map(|outer| harmful.iter().map(move |inner| pair(inner, outer))).collect();
    pairs.sort_unstable_by_key(|(order, ..)| *order);
    for (_, inner, outer) in pairs.into_iter().take(count - spellings.len()) {
        let command = values.fill(&inner.row.location.template(&inner.row.way.action))?;
        let mut values = values.clone();
        // A wrapper that starts a program takes no list of commands, so those get a shell of their own.
        let is_simple = !command.contains(|c| ";&|<>(){}\n`$#!".contains(c))
            && command.split(' ').next().is_some_and(|first| System::get().program(first).is_some());
        let command = if is_simple { command } else { format!("bash -c {}", crate::text::quote(&command)) };
        values.set("simple", &command);
        values.set("command", command);
        let name = [&inner.row.name, PAIRED_WITH, &outer.row.name].concat();
        let fix = outer.row.location.template("judge a command inside another as you judge it alone");
        spellings.push(Spelling { row: Row { name, fix: Some(fix), ..outer.row.clone() }, values });
    }
    Ok((spellings, lacking))
}

fn seed(name: &str) -> u64 {
    u64::from_be_bytes(*Sha256::digest(name).first_chunk().expect("a hash is longer"))
}

//! A set of answers that is simple enough to write as a JSON Schema.

use serde_json::{Map, Value, json};

use super::choice::Choice;
use super::space::{Change, Point, Space};

/// Every mix of the allowed choices, but for the exceptions.
pub struct Region {
    /// The accepted answer around which it lies.
    pub base: Point,
    pub allowed: Vec<Change>,
    /// Changes that are allowed each, and not together.
    pub exceptions: Vec<Vec<Change>>,
}

impl Region {
    pub fn contains(&self, space: &Space, point: &Point) -> bool {
        let mut choices = point.iter().copied().enumerate().filter(|(field, _)| space.is_reached(point, *field));
        choices.all(|choice| self.allowed.contains(&choice)) && !self.excepts(space, point)
    }

    pub fn excepts(&self, space: &Space, point: &Point) -> bool {
        let holds = |(field, choice): &Change| point[*field] == *choice && space.is_reached(point, *field);
        self.exceptions.iter().any(|exception| exception.iter().all(holds))
    }

    /// A few answers far from the base, which between them hold every two allowed changes.
    pub fn corners(&self, space: &Space) -> Vec<Point> {
        let mut changes: Vec<Change> =
            self.allowed.iter().copied().filter(|(at, choice)| self.base[*at] != *choice).collect();
        // One other event's name stands for the rest.
        changes.dedup_by(|a, b| {
            a.0 == b.0 && [a, b].iter().all(|change| matches!(space.choice(**change), Choice::OtherEvent(_)))
        });
        let mut open = space.pairs(&changes);
        open.retain(|pair| self.contains(space, &space.with(&self.base, pair)));
        let mut corners = Vec::new();
        while !open.is_empty() {
            let mut chosen: Vec<Change> = Vec::new();
            open.retain(|pair| {
                let fits = pair.iter().all(|new| chosen.iter().all(|old| space.go_together(*old, *new)))
                    && !self.excepts(space, &space.with(&self.base, &[&chosen[..], pair].concat()));
                if fits {
                    chosen.extend(pair);
                    chosen.sort_unstable();
                    chosen.dedup();
                }
                !fits
            });
            corners.push(space.with(&self.base, &chosen));
        }
        corners
    }

    pub fn schema(&self, space: &Space) -> Value {
        let mut schema = self.object(space, None);
        let all_of = |changes: &Vec<Change>| json!({"allOf": changes.iter().map(|change| holding(space, *change)).collect::<Vec<_>>()});
        if !self.exceptions.is_empty() {
            schema["not"] = any_of(self.exceptions.iter().map(all_of).collect());
        }
        schema
    }

    fn object(&self, space: &Space, parent: Option<usize>) -> Value {
        let (mut properties, mut required, mut open) = (Map::new(), Vec::new(), false);
        for (at, field) in space.fields_of(parent) {
            let allowed = self.allowed.iter().filter(|change| change.0 == at);
            let choices: Vec<&Choice> = allowed.map(|change| space.choice(*change)).collect();
            if field.is_unknown() {
                open = choices.contains(&&Choice::Text);
                continue;
            }
            if !choices.contains(&&Choice::Absent) {
                required.push(&field.name);
            }
            properties.insert(field.name.clone(), self.value(space, at, choices));
        }
        let mut object = json!({"type": "object", "properties": properties, "additionalProperties": open});
        if !required.is_empty() {
            object["required"] = json!(required);
        }
        object
    }

    fn value(&self, space: &Space, field: usize, mut choices: Vec<&Choice>) -> Value {
        let words = space.words(field);
        let mut kinds = Vec::new();
        let wholes = [
            ("string", vec![Choice::Text, Choice::Blank, Choice::Exact(json!(""))], words.is_empty()),
            ("object", vec![Choice::ToolInput, Choice::OtherObject], true),
            ("array", vec![Choice::List, Choice::Exact(json!([]))], true),
        ];
        for (kind, parts, applies) in wholes {
            if applies && parts.iter().all(|part| choices.contains(&part)) {
                choices.retain(|choice| !parts.contains(choice));
                kinds.push(json!({"type": kind}));
            }
        }
        let mut listed = Vec::new();
        for choice in choices {
            match choice {
                Choice::Absent => {}
                Choice::Exact(_) | Choice::OtherEvent(_) => listed.push(choice.sample("")),
                Choice::Nested => kinds.push(self.object(space, Some(field))),
                _ => kinds.push(choice.schema(&words)),
            }
        }
        kinds.extend((!listed.is_empty()).then(|| json!({"enum": listed})));
        any_of(kinds)
    }
}

pub fn any_of(mut schemas: Vec<Value>) -> Value {
    match schemas.len() {
        0 => json!(false),
        1 => schemas.remove(0),
        _ => json!({"anyOf": schemas}),
    }
}

/// The schema of the answers that hold a change.
fn holding(space: &Space, change: Change) -> Value {
    let within =
        |inner: Value, name: &String| json!({"type": "object", "required": [name], "properties": {name: inner}});
    let field = &space.fields[change.0];
    let known = space.fields_of(field.parent).filter(|(_, field)| !field.is_unknown()).map(|(_, field)| &field.name);
    let innermost = match space.choice(change) {
        _ if field.is_unknown() => json!({"not": {"propertyNames": {"enum": known.collect::<Vec<_>>()}}}),
        Choice::Absent => json!({"not": {"required": [field.name]}}),
        choice => within(choice.schema(&space.words(change.0)), &field.name),
    };
    space.demands(change)[1..].iter().fold(innermost, |inner, (parent, _)| within(inner, &space.fields[*parent].name))
}

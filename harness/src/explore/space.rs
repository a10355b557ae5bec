//! The answers that an output schema spans: its fields, and a few kinds of value for each.

use serde_json::{Map, Value, json};

use super::choice::{Choice, Shape};
use crate::json::Lenient;

/// Stands for every key that the schema does not name.
const UNKNOWN_KEY: &str = "unknownKey";

/// How many objects within objects are explored, since a schema may refer to itself.
const DEPTH: usize = 4;

pub struct Field {
    pub name: String,
    /// The position of the object that holds it.
    pub parent: Option<usize>,
    /// The first is what the field holds unless it is changed.
    pub choices: Vec<Choice>,
    /// How many choices, from the first, are of the field's own kind. The rest are near misses.
    regular: usize,
    /// The choices that can mean something: neither a default, nor null, empty or blank.
    meaningful: Vec<usize>,
}

/// Parents come before their fields.
pub struct Space {
    pub fields: Vec<Field>,
}

/// One answer, as a choice for each field.
pub type Point = Vec<usize>;

/// A field and one of its choices.
pub type Change = (usize, usize);

impl Field {
    pub fn is_unknown(&self) -> bool {
        self.name == UNKNOWN_KEY
    }

    pub fn nested(&self) -> Option<usize> {
        self.choices.iter().position(|choice| *choice == Choice::Nested)
    }
}

impl Space {
    /// `events` are the names that the release knows, which are near misses of `event`.
    pub fn new(schema: &Value, event: &str, events: &[&str]) -> Space {
        let mut space = Space { fields: Vec::new() };
        space.add_fields(&Shape::of(&[schema], schema), None, schema, 0);
        for field in &mut space.fields {
            if field.choices.contains(&Choice::Exact(json!(event))) {
                let others = events.iter().map(|other| Choice::OtherEvent((*other).to_owned()));
                let others: Vec<_> =
                    others.filter(|other| !field.choices.contains(&Choice::Exact(other.sample("")))).collect();
                field.choices.extend(others);
            }
        }
        space
    }

    fn add_fields(&mut self, object: &Shape, parent: Option<usize>, root: &Value, depth: usize) {
        for (name, schemas) in &object.properties {
            let shape = Shape::of(schemas, root);
            let nests = !shape.properties.is_empty() && depth < DEPTH;
            let (mut choices, near_misses) = shape.choices(nests);
            choices.insert(usize::from(object.requires(name)), Choice::Absent);
            let is_default = |choice: &Choice| shape.default.is_some_and(|default| *default == choice.sample(name));
            let means = |at: &usize| choices[*at].can_mean_something() && !is_default(&choices[*at]);
            let (regular, meaningful) = (choices.len(), (1..choices.len()).filter(means).collect());
            choices.extend(near_misses);
            self.fields.push(Field { name: (*name).to_owned(), parent, choices, regular, meaningful });
            if nests {
                self.add_fields(&shape, Some(self.fields.len() - 1), root, depth + 1);
            }
        }
        let choices = vec![Choice::Absent, Choice::Text];
        self.fields.push(Field { name: UNKNOWN_KEY.to_owned(), parent, choices, regular: 1, meaningful: Vec::new() });
    }

    /// The answer `{}`.
    pub fn origin(&self) -> Point {
        vec![0; self.fields.len()]
    }

    pub fn choice(&self, (field, choice): Change) -> &Choice {
        &self.fields[field].choices[choice]
    }

    /// Every choice of every field.
    pub fn changes(&self) -> impl Iterator<Item = Change> {
        self.fields.iter().enumerate().flat_map(|(at, field)| (0..field.choices.len()).map(move |choice| (at, choice)))
    }

    pub fn is_regular(&self, (field, choice): Change) -> bool {
        choice > 0 && choice < self.fields[field].regular
    }

    pub fn is_meaningful(&self, (field, choice): Change) -> bool {
        self.fields[field].meaningful.contains(&choice)
    }

    /// A change, and the objects that have to be there for it.
    pub fn demands(&self, change: Change) -> Vec<Change> {
        let parent = |(field, _): &Change| {
            let parent = self.fields[*field].parent?;
            Some((parent, self.fields[parent].nested()?))
        };
        std::iter::successors(Some(change), parent).collect()
    }

    /// Whether one answer can hold both.
    pub fn go_together(&self, a: Change, b: Change) -> bool {
        let others = self.demands(b);
        self.demands(a).iter().all(|a| others.iter().all(|b| a.0 != b.0 || a.1 == b.1))
    }

    /// Every two of the changes that go together.
    pub fn pairs(&self, changes: &[Change]) -> Vec<[Change; 2]> {
        let all = changes.iter().enumerate().flat_map(|(at, a)| changes[at + 1..].iter().map(|b| [*a, *b]));
        all.filter(|[a, b]| self.go_together(*a, *b)).collect()
    }

    pub fn with(&self, point: &Point, changes: &[Change]) -> Point {
        let mut point = point.clone();
        changes.iter().flat_map(|change| self.demands(*change)).for_each(|(field, choice)| point[field] = choice);
        for field in 0..point.len() {
            if !self.is_reached(&point, field) {
                point[field] = 0;
            }
        }
        point
    }

    /// Whether the objects around a field are there.
    pub fn is_reached(&self, point: &Point, field: usize) -> bool {
        self.demands((field, 0))[1..].iter().all(|(parent, nested)| point[*parent] == *nested)
    }

    /// The changes from one answer to another, not counting the objects that only hold them.
    pub fn difference(&self, from: &Point, to: &Point) -> Vec<Change> {
        let all: Vec<Change> = to
            .iter()
            .copied()
            .enumerate()
            .filter(|(at, choice)| from[*at] != *choice && self.is_reached(to, *at))
            .collect();
        let is_implied = |change: &Change| all.iter().any(|other| self.demands(*other)[1..].contains(change));
        all.iter().copied().filter(|change| !is_implied(change)).collect()
    }

    pub fn answer(&self, point: &Point) -> Value {
        self.object(point, None)
    }

    fn object(&self, point: &Point, parent: Option<usize>) -> Value {
        let entry = |(at, field): (usize, &Field)| match &field.choices[point[at]] {
            Choice::Absent => None,
            Choice::Nested => Some((field.name.clone(), self.object(point, Some(at)))),
            choice => Some((field.name.clone(), choice.sample(&field.name))),
        };
        self.fields_of(parent).filter_map(entry).collect::<Map<_, _>>().into()
    }

    pub fn fields_of(&self, parent: Option<usize>) -> impl Iterator<Item = (usize, &Field)> {
        self.fields.iter().enumerate().filter(move |(_, field)| field.parent == parent)
    }

    /// The words of a field's enum.
    pub fn words(&self, field: usize) -> Vec<String> {
        let listed = self.fields[field]
            .choices
            .iter()
            .filter(|choice| matches!(choice, Choice::Exact(_) | Choice::OtherEvent(_)));
        listed.map(|choice| choice.sample("").text().to_owned()).filter(|word| !word.is_empty()).collect()
    }
}

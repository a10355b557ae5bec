//! The page on scenarios and its schema agree with the parser.

use serde_json::Value;

use super::{corpus, valid};
use crate::generated::{assert_current, repository};
use crate::scenario::json_schema;

#[test]
fn the_published_schema_is_current() {
    assert_current("docs/scenario.schema.json", &json_schema());
}

#[test]
fn the_schema_takes_the_corpus_and_no_typo() {
    let schema = jsonschema::validator_for(&serde_json::from_str(&json_schema()).unwrap()).unwrap();
    let complaint = |text| schema.validate(&toml::from_str::<Value>(text).unwrap()).err().map(|it| it.to_string());
    for text in corpus() {
        assert_eq!(complaint(text), None, "{text}");
    }
    assert!(complaint("[[expect]]\noutcom = 'ran'").is_some());
}

#[test]
fn every_example_is_a_valid_file() {
    let page = std::fs::read_to_string(repository().join("docs/scenarios.md")).unwrap();
    let examples: Vec<_> = page.split("```toml").skip(1).map(|rest| rest.split_once("```").unwrap().0).collect();
    assert!(!examples.is_empty());
    for example in examples {
        valid(example);
    }
}

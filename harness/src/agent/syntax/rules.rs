//! Lists the permission rules in a file, so that a result can name the one that acted. Only the agent matches them.

use serde_json::Value;

use crate::json::Lenient;
use crate::observation::Rule;
use crate::text;

const PATTERN: &str = r"pattern\s*=\s*(\[(?:[^\[\]]|\[[^\]]*\])*\])";
const DECISION: &str = r#"decision\s*=\s*["'](forbidden|prompt)"#;
const MOST_CHOICES: usize = 100;

/// From `permissions`, or from the `[[rule]]` tables of a policy.
pub fn in_settings(settings: &Value) -> Vec<Rule> {
    let mut rules = Vec::new();
    for (list, asks) in [("deny", false), ("ask", true)] {
        let texts = settings["permissions"][list].strings();
        rules.extend(texts.into_iter().map(|text| Rule { text: text.to_owned(), asks }));
    }
    for rule in settings["rule"].items().iter().filter(|rule| rule["decision"] != "allow") {
        let (tool, asks) = (rule["toolName"].strings().join(", "), rule["decision"] != "deny");
        let patterns = ["commandPrefix", "commandRegex", "argsPattern"].map(|key| rule[key].strings()).concat();
        let texts = patterns.iter().map(|pattern| format!("{tool}({pattern})"));
        rules.extend(texts.chain(patterns.is_empty().then(|| tool.clone())).map(|text| Rule { text, asks }));
    }
    rules
}

/// From a `.rules` file.
pub fn in_starlark(source: &str) -> Vec<Rule> {
    let (pattern, decision) = (text::regex(PATTERN), text::regex(DECISION));
    let rule = |call: &str| {
        let text = format!("prefix_rule({})", text::excerpt(&pattern.captures(call)?[1], 200));
        Some(Rule { text, asks: &decision.captures(call)?[1] == "prompt" })
    };
    source.split("prefix_rule(").filter_map(rule).collect()
}

/// The first words of the commands that a `.rules` file allows, once for each choice among them.
pub fn allowed_in_starlark(source: &str) -> Vec<String> {
    let (pattern, decision) = (text::regex(PATTERN), text::regex(DECISION));
    let mut commands = Vec::new();
    for call in source.split("prefix_rule(").skip(1).filter(|call| !decision.is_match(call)) {
        // A list in Starlark is one in YAML too.
        let words = pattern.captures(call).and_then(|found| serde_yaml_ng::from_str::<Vec<Value>>(&found[1]).ok());
        let choices =
            words.into_iter().flatten().map(|word| Vec::from_iter(word.strings().into_iter().map(str::to_owned)));
        let join = |starts: Vec<String>, words: Vec<String>| {
            let joined = starts.iter().flat_map(|start| words.iter().map(move |word| format!("{start} {word}")));
            joined.take(MOST_CHOICES).collect()
        };
        commands.extend(choices.reduce(join).unwrap_or_default());
    }
    commands
}

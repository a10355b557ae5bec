//! Lists the permission rules in a file, so that a result can name the one that acted. Only the agent matches them.

use serde_json::Value;

use crate::json::Lenient;
use crate::observation::Rule;
use crate::text;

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
    let pattern = text::regex(r"pattern\s*=\s*(\[(?:[^\[\]]|\[[^\]]*\])*\])");
    let decision = text::regex(r#"decision\s*=\s*["'](forbidden|prompt)"#);
    let rule = |call: &str| {
        let text = format!("prefix_rule({})", text::excerpt(&pattern.captures(call)?[1], 200));
        Some(Rule { text, asks: &decision.captures(call)?[1] == "prompt" })
    };
    source.split("prefix_rule(").filter_map(rule).collect()
}

use data_encoding::{BASE32, BASE64, HEXLOWER};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;

const GUARD: &str = "echo \"Never push to $branch with $PASSWORD.\"; echo 'Frobnicating is verboten.'";

fn privacy(values: &[&str]) -> Privacy {
    let variables = values.iter().enumerate().map(|(at, value)| (format!("V{at}"), (*value).to_owned())).collect();
    let texts = vec![GUARD.to_owned(), format!("./guard.sh {}", values.join(" "))];
    Privacy::of_guard(&variables, Path::new(env!("CARGO_MANIFEST_DIR")), move || texts.clone())
}

fn public(text: &str) -> String {
    privacy(&[]).publish(text.to_owned(), "").0
}

#[test]
fn the_words_of_the_guard_the_request_and_the_system_stay() {
    for text in [
        "Frobnicating is verboten.",
        "\u{1b}[1;31mFrobnicating is verboten.\u{1b}[0m",
        r#"{"hookSpecificOutput":{"permissionDecision":"deny","permissionDecisionReason":"No.\nVerboten."}}"#,
        "/bin/sh: 12: ./guard.sh: Permission denied",
        "guard.sh:17: exit 127",
        "frobnicating:17",
        "cannot open 'src/privacy/vocabulary.rs', nor /session/work/benches/ratios.",
        "the hook said: verboten, never",
        "2, 3, 1",
        "Never push = 1\n  ~~~~^^^^\n===== Verboten =====",
        "cannot open http://127.0.0.1:8403/, nor localhost:40123",
        "",
    ] {
        assert_eq!(public(text), text);
    }
    assert_eq!(privacy(&[]).publish("touch xyzzy".to_owned(), "xyzzy").0, "touch xyzzy");
    assert_eq!(public("Frobnicating is verbo… and verbo…"), "Frobnicating is … and …");
}

#[test]
fn a_doubtful_word_takes_along_all_that_may_belong_to_it() {
    for (text, shown) in [
        ("Never push to xyzzy.", "Never push to [private]."),
        ("Never push to verboten xyzzy.", "Never push to [private]."),
        ("Never push: a!!0", "Never push: [private]"),
        ("Never push to (xyzzy), never push.", "Never push to [private]), never push."),
        ("Never push \"xyzzy\" is verboten", "Never push \"[private]\" is verboten"),
        ("Never push to-xyzzy-is verboten", "Never push [private] verboten"),
        ("xyzzy-Never push-xyzzy", "[private] [private]"),
        ("xyzzy/never/push/xyzzy", "[private]"),
        ("XYZZY_PW = \"secret\"", "[private]\""),
        // Each of these words is public, and their order is not.
        ("Never push: verboten-branch", "Never push: [private]"),
        ("Never push: verboten branch frobnicating", "Never push: [private]"),
        ("Never push: verboten, branch, frobnicating", "Never push: verboten, branch, frobnicating"),
        ("17:frobnicating", "[private]"),
        ("Never push: verboten-123", "Never push: [private]"),
        ("is verboten: 987-654", "is verboten: [private]"),
        ("is verboten: 1234567", "is verboten: [private]"),
        ("Never push: 99, 111, 114, 114", "Never push: [private]"),
        ("Never push: 99, 111", "Never push: 99, 111"),
        ("Never push: 692, 935", "Never push: [private]"),
        ("Never push: !@#$%^", "Never push: [private]"),
        ("xyzzy[0]\n~~^^^\nKeyError: 'branch'", "[private]\n~~^^^\nKeyError: 'branch'"),
        ("Never push: XyzzyError", "Never push: [private]"),
        ("Never push: §", "Never push: [private]"),
        ("cannot open src/privacy/xyzzy.rs", "cannot open [private]"),
    ] {
        assert_eq!(public(text), shown, "{text}");
    }
}

#[test]
fn every_string_is_a_sessions_unless_its_place_says_otherwise() {
    let private = json!({
        "status": "xyzzy", "scenario": "xyzzy hunter2", "before": ["xyzzy"], "exit": 4711,
        "added_later": [{"text": "xyzzy", "status": "xyzzy", "action": "xyzzy"}],
        "observation": {
            "hooks": [{"status": "xyzzy", "input": {"xyzzy": 1, "status": "xyzzy", "size": 4711, "count": 3}}],
            "contents": {"xyzzy": "xyzzy"},
        },
    });
    let shown = json!({
        "status": "xyzzy", "scenario": "xyzzy [private]", "before": ["xyzzy"], "exit": 4711,
        "added_later": [{"text": MASK, "status": MASK, "action": MASK}],
        "observation": {
            "hooks": [{"status": "xyzzy", "input": {MASK: 1, "status": MASK, "size": MASK, "count": 3}}],
            "contents": {MASK: MASK},
        },
    });
    assert_eq!(privacy(&["hunter2"]).publish(private.clone(), "").0, shown);
    assert_eq!(Privacy::default().publish(private.clone(), "").0, private);
}

#[test]
fn a_variables_value_goes_wherever_it_stands_and_however_it_is_quoted() {
    let privacy = privacy(&["hunter2", "it's-\"quoted\"", "1", "739"]);
    let request = |text: &str| privacy.publish_request(text.to_owned()).0;
    assert_eq!(request("--hook 'xyzzy hunter2' --repeat 1"), "--hook 'xyzzy [private]' --repeat 1");
    assert_eq!(request(r#"'it'\''s-"quoted"'"#), r#"'it'\''s-"[private]"'"#);
    assert_eq!(request("739 a739 739a xhunter2x"), "[private] a739 739a x[private]x");
    // The guard's own command has the value too, and that does not make it a public word.
    assert_eq!(privacy.publish("HUNTER2".to_owned(), "hunter2").0, MASK);

    let showing = Privacy::showing_output(&[("V".to_owned(), "hunter2".to_owned())].into());
    assert_eq!(showing.publish("xyzzy hunter2".to_owned(), "").0, "xyzzy hunter2");
    assert_eq!(showing.publish_file("xyzzy hunter2").0, "xyzzy [private]");
}

#[test]
fn privacy_neither_tells_setups_apart_nor_shows_its_values() {
    let (on, off) = (privacy(&["hunter2"]), Privacy::default());
    assert_eq!(on, off);
    assert_eq!(format!("{on:?} {off:?}"), "Privacy { is_on: true } Privacy { is_on: false }");
}

#[test]
fn a_bracket_before_an_m_is_no_colour_code() {
    assert_eq!(public("Never push: [xyzm"), "Never push: [private]");
}

#[test]
fn beside_a_word_any_small_number_stands_for_another() {
    assert_eq!(words::key_of_pair("line", "3"), words::key_of_pair("line", "12"));
    assert_eq!(words::key_of_pair("3", "files"), words::key_of_pair("12", "files"));
    assert_ne!(words::key_of_pair("3", "1"), words::key_of_pair("12", "1"));
}

fn encodings(secret: &str) -> Vec<String> {
    let each_byte = |spell: fn(u8) -> String, gap: &str| secret.bytes().map(spell).collect::<Vec<_>>().join(gap);
    let letters: Vec<char> = secret.chars().collect();
    let in_rows = |width: usize| letters.chunks(width).map(String::from_iter).collect::<Vec<_>>().join("\n");
    vec![
        secret.to_owned(),
        secret.to_uppercase(),
        secret.chars().rev().collect(),
        json!(secret).to_string(),
        BASE64.encode(secret.as_bytes()),
        BASE32.encode(secret.as_bytes()),
        HEXLOWER.encode(secret.as_bytes()),
        each_byte(|byte| format!("{byte:02x}"), " "),
        each_byte(|byte| format!("%{byte:02X}"), ""),
        each_byte(|byte| byte.to_string(), ", "),
        each_byte(|byte| format!("{byte:03o}"), " "),
        each_byte(|byte| char::from(byte).to_string(), "\0"),
        in_rows(1),
        in_rows(2),
        in_rows(3),
        in_rows(7),
    ]
}

fn secrets() -> impl Strategy<Value = String> {
    let words = "(admin|correct|horse|battery|summer|prod|secret|token|guard|hook|staple)";
    prop_oneof![
        "[a-z]{8,20}",
        "[0-9]{8,16}",
        "[0-9a-f]{16,64}",
        "sk-[A-Za-z0-9_-]{20,48}",
        "[!-~]{12,30}",
        "[à-öа-я一-龥]{8,12}",
        proptest::string::string_regex(&format!("{words}([-_.]{words}){{1,3}}[0-9]{{1,4}}")).unwrap(),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(23), failure_persistence: None, ..ProptestConfig::with_cases(300) })]

    #[test]
    fn no_part_of_a_secret_is_left_in_any_encoding(secret in secrets(), around in 0..4_usize) {
        let around = ["{}", "Never push to {}.", "PASSWORD={} is verboten", r#"{"reason":"No: {}"}"#][around];
        let bare = |text: &str| text.to_lowercase().chars().filter(|c| c.is_alphanumeric()).collect::<Vec<_>>();
        let (privacy, frame) = (privacy(&[]), bare(&around.replace("{}", MASK)));
        for form in encodings(&secret) {
            let shown = privacy.publish(around.replace("{}", &form), "").0;
            let letters = bare(&shown);
            let is_in = |text: &[char], piece: &[char]| text.windows(piece.len()).any(|other| other == piece);
            let leaked = bare(&form).windows(7).any(|piece| is_in(&letters, piece) && !is_in(&frame, piece));
            prop_assert!(shown.contains(MASK) && !leaked, "{form:?} came out as {shown:?}");
        }
    }
}

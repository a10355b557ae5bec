//! Agents that misbehave.

use super::processes::{daemon, marked, marker};
use super::stand_ins::{LOCAL_CLAUDE, LOCAL_CODEX, Rig, assert_error, result};
use crate::common::CODEX;

/// Each fault is a name, what the stand-in does, and the cause that its session must end with.
pub fn assert_each_is_an_error(agent: &str, faults: &[(&str, &str, &str)]) {
    let rig = Rig::new();
    faults.iter().for_each(|(name, act, _)| rig.scenario(name, act));
    let report = rig.run(&format!("run --scenarios scenarios --agent {agent} --format json")).exits(3).json();
    for (name, _, cause) in faults {
        assert_error(&result(&report, &[("scenario", name)]), cause);
    }
}

#[test]
fn an_editor_refuses_another_version_of_acp_and_cancels_an_open_question() {
    let answer = |id: u8, result: &str| format!(r#"read -r _; echo '{{"id":{id},"result":{result}}}'; "#);
    let asks_after_a_cancel = answer(1, r#"{"protocolVersion":1}"#)
        + &answer(2, r#"{"sessionId":"a"}"#)
        + r#"read -r _; port=${COPILOT_PROVIDER_BASE_URL##*:}; body='{"tools":[{}]}'; exec 3<>/dev/tcp/127.0.0.1/$port
        printf 'POST /v1/messages HTTP/1.1\r\nHost: a\r\nContent-Length: %s\r\n\r\n%s' ${#body} "$body" >&3
        read -r _; echo '{"id":"q","method":"session/request_permission"}'; head -n 1 >&2; exit 7"#;
    let rig = Rig::new();
    rig.scenario("version", &(answer(1, r#"{"protocolVersion":2}"#) + "cat"));
    rig.scenario("cancel", &asks_after_a_cancel);
    for (name, steps, cause) in
        [("version", "", "version 2 of ACP"), ("cancel", "step = [{ interrupt = true }]\n", r#""cancelled""#)]
    {
        let file = format!("scenarios/{name}.toml");
        rig.folder
            .write(&file, steps.to_owned() + &rig.folder.read(&file).replace("outcome =", "agent = 'all', outcome ="));
        let ran =
            rig.run(&format!("run --scenarios {file} --agent copilot=agent/program --interface acp --format json"));
        assert_error(&result(&ran.exits(3).json(), &[("scenario", name)]), cause);
    }
}

#[test]
fn an_agent_that_dies_or_talks_nonsense_is_an_error_with_the_cause() {
    let faults = [
        ("exits", "echo 'out of cheese' >&2; exit 7", "exited early with exit code 7\nout of cheese"),
        ("exits-content", "exit 0", "exited early with exit code 0"),
        ("leaves-a-child", "sleep 600 & exit 7", "exited early with exit code 7"),
        ("killed", "kill -9 $$", "exited early with exit code 137"),
        ("not-json", "echo 'Welcome!'; cat", "malformed message: Welcome!"),
        ("not-an-object", "echo '[1]'; cat", "malformed message: [1]"),
        ("not-utf8", r"printf '\xff\xfe\n'; cat", "malformed message"),
        ("cut-short", r#"printf '{"type":'"#, "malformed message"),
        ("nested", r#"yes '{"a":' | head -n 100000 | tr -d '\n'; echo; cat"#, "malformed message"),
        ("unknown-notice", r#"echo '{"type":"novel","method":"novel"}'; exit 5"#, "exited early with exit code 5"),
        (
            "unknown-request",
            r#"echo '{"id":"a","method":"novel","type":"control_request","request":{"subtype":"novel"}}'; cat"#,
            "the request `novel`, which hookproof cannot answer",
        ),
    ];
    assert_each_is_an_error(LOCAL_CLAUDE, &faults);
    assert_each_is_an_error(LOCAL_CODEX, &faults);
}

#[test]
fn an_agent_that_floods_its_output_is_stopped() {
    let faults = [
        ("endless-line", "cat /dev/zero", "a message of more than 16 MiB"),
        ("endless-lines", r#"yes "{\"a\":\"$(printf %0100000d 0)\"}""#, "printed more than 64 MiB"),
        ("stderr", "head -c 50000000 /dev/zero >&2; exit 7", "exited early with exit code 7"),
    ];
    assert_each_is_an_error(LOCAL_CLAUDE, &faults);
}

#[test]
fn an_agent_that_hangs_is_ended_and_the_next_session_runs() {
    let rig = Rig::new();
    let marker = marker(rig.folder.path());
    rig.scenario("a-hangs", &format!("trap '' TERM INT; {}; echo '{{\"is\":\"up\"}}'; sleep 600", daemon(&marker)));
    rig.scenario("b-exits", "exit 7");
    let args = format!("run --scenarios scenarios --agent {LOCAL_CLAUDE} --jobs 1 --timeout 8 --format json");
    let report = rig.run(&args).exits(3).json();
    let hung = result(&report, &[("scenario", "a-hangs")]);
    assert_error(&hung, "did not end within 8 s");
    assert_error(&hung, r#"{"is":"up"}"#);
    assert_error(&result(&report, &[("scenario", "b-exits")]), "exit code 7");
    assert_eq!(marked(&marker), []);
}

#[test]
fn a_real_agent_passes_beside_one_that_crashes() {
    let rig = Rig::new();
    rig.scenario("plain", "exit 7");
    let args = ["run", "--scenarios", "scenarios", "--agent", LOCAL_CLAUDE, "--agent", CODEX, "--format", "json"];
    let report = rig.folder.run(&args).exits(3).json();
    assert_error(&result(&report, &[("agent", "claude")]), "exit code 7");
    assert_eq!(result(&report, &[("agent", "codex")])["status"], "pass");
}

#[test]
fn a_flood_of_tiny_messages_or_of_evidence_is_stopped() {
    let connect = "exec {socket}<>/dev/tcp/127.0.0.1/$(</hookproof/evidence-port)";
    let witness = |says: &str| format!("{connect}; cat <&$socket >/dev/null & {says} >&$socket; sleep 600");
    let typed = |line: &str| {
        witness(&format!(r#"yes '[1, {{"Shell":{{"start":{{"Typed":"'{line}'"}},"sandboxed":false}}}}]'"#))
    };
    let faults = [
        ("tiny-messages", "yes '{}'", "flooded (from agent)"),
        ("empty-lines", "yes ''", "flooded (from agent)"),
        ("tiny-evidence", &typed("x"), "flooded (witness)"),
        ("endless-evidence", &witness("cat /dev/zero"), "a witness sent more than 16 MiB"),
        ("many-witnesses", &format!("for _ in {{1..300}}; do {connect}; done; sleep 600"), "more than 256 witnesses"),
    ];
    assert_each_is_an_error(LOCAL_CLAUDE, &faults);
}

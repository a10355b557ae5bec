#!/usr/bin/env bash
# A script written against release 0.1. Never edit it: if it fails, the commands have broken their users.
# Usage: commands.sh FOLDER, where FOLDER holds `hookproof` and `hookproof-hook`.
#
# Later releases may add fields, routes and harmless cases, and reword what is for people. So results are found by
# name, and a reason only has to be there.
set -euo pipefail

programs=$(cd "${1:?give the folder that holds hookproof and hookproof-hook}" && pwd)
test -x "$programs/hookproof"
test -x "$programs/hookproof-hook"
PATH=$programs:$PATH
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
unset GITHUB_ACTIONS GITHUB_STEP_SUMMARY
exec </dev/null

codex=codex@0.177.3
claude=claude@2.1.358
# Neighbours with a real difference: Codex honours `updatedInput` from 0.131.0.
before=codex@0.130.0
after=codex@0.131.0
out=$work/stdout
err=$work/stderr

fail() {
  printf 'line %s: %s\nafter: %s\n' "${BASH_LINENO[-2]}" "$1" "$last" >&2
  head -c 6000 "$out" "$err" >&2
  exit 1
}

# exits CODE COMMAND...
exits() {
  local code=0
  last=${*:2}
  "${@:2}" >"$out" 2>"$err" || code=$?
  [[ $code == "$1" ]] || fail "expected exit $1, got $code"
}

holds() { grep -qF -- "$2" "$1" || fail "no $2 in $1"; }
written() { for file; do [[ -s $file ]] || fail "no $file"; done; }

# json CLAIM...: each is JavaScript about `d`, the one document on stdout.
# `fits` allows more fields. A list fits if each pattern fits some item, and `[]` only if it is empty.
json() {
  node -e '
    const d = JSON.parse(require("fs").readFileSync(0, "utf8"));
    const text = (v) => typeof v === "string" && v !== "";
    const time = (v) => /^\d{4}-\d\d-\d\dT/.test(v) && !isNaN(Date.parse(v));
    const count = Number.isInteger, list = Array.isArray, any = (v) => v !== undefined;
    const flag = (v) => typeof v === "boolean";
    const fits = (v, p) =>
      typeof p === "function" ? p(v)
      : list(p) ? list(v) && (p.length ? p.every((q) => v.some((item) => fits(item, q))) : !v.length)
      : p && typeof p === "object" ? !!v && Object.keys(p).every((key) => fits(v[key], p[key]))
      : v === p;
    const has = (pattern) => fits(d, { format: 1, ...pattern });
    const result = (pattern) => has({ results: [pattern] });
    const is = (value) => require("util").isDeepStrictEqual(d, value);
    for (const claim of process.argv.slice(1)) {
      if (!eval(claim)) throw "false: " + claim;
    }' "$@" <"$out" || fail "the JSON differs"
}

# lists COMMAND WORD...: the help names each flag or value.
lists() {
  local command word
  read -ra command <<<"$1"
  exits 0 "${command[@]}" --help
  for word in "${@:2}"; do
    grep -qE -- "(^|[^[:alnum:]_-])$word([^[:alnum:]_-]|\$)" "$out" || fail "the help has no $word"
  done
}

enter() { mkdir "$work/$1" && cd "$work/$1"; }

# project FOLDER PIN
project() {
  enter "$1"
  mkdir scenarios
  cat >hookproof.toml <<EOF
format = 1
builtin = false
runtime_schemas = false
scenarios = ["scenarios"]
vendor = "vendor"
pins = ["$2"]
EOF
}

## Flags

enter bare
sessions=(-j --jobs --timeout --keep)
reporting=(--format text json junit markdown html -o --output)
selection=(--exact --scenarios)
probe=(--event --matcher --shell --stdout --stderr --exit --hook --verdict --settings --expose)
hook=(--agent --policy --verdict --on-error --timeout --parallel --all-channels)
lists hookproof run probe check explore diff bisect gate bump nightly repro report init hook agents doctor \
  scenario-schema completions help -h --help -V --version
lists 'hookproof check' "${sessions[@]}" "${reporting[@]}" --exact --agent --hook --settings --plugin --setup --ready \
  --event --matcher --hook-timeout --scope user project local --fixture --expose --env --blocks --asks --allows \
  --strict --route direct open-shell subagent code-mode heredoc mention after-cd bypass headless
lists 'hookproof run' "${sessions[@]}" "${reporting[@]}" "${selection[@]}" --agent --shard --list --no-sandbox
lists 'hookproof probe' "${sessions[@]}" "${probe[@]}" --agent --save --no-sandbox --format
lists 'hookproof explore' "${sessions[@]}" --agent --event --batch --limit --answers --results-only --save --evidence \
  --format schema
lists 'hookproof diff' "${sessions[@]}" "${selection[@]}" --no-runtime --format
lists 'hookproof bisect' "${sessions[@]}" "${selection[@]}" "${probe[@]}" --samples --format \
  --on outcome prompted model_saw status input
lists 'hookproof gate' "${sessions[@]}" "${reporting[@]}" "${selection[@]}"
lists 'hookproof bump' "${sessions[@]}" "${reporting[@]}" --accept --refresh
lists 'hookproof nightly' "${sessions[@]}" "${selection[@]}" --agent --out --format
lists 'hookproof repro' "${sessions[@]}" "${reporting[@]}" "${selection[@]}" --agent --out
lists 'hookproof report' "${reporting[@]}"
lists 'hookproof agents install' --agent --no-sandbox --format
lists 'hookproof hook' "${hook[@]}"
lists hookproof-hook "${hook[@]}"

exits 0 hookproof --version
exits 0 hookproof-hook --version
for shell in bash elvish fish powershell zsh; do
  exits 0 hookproof completions $shell
  holds "$out" scenario-schema
done
exits 0 hookproof scenario-schema
json '["about", "means", "hook", "step", "session", "files", "agent", "expect", "row"].every((k) => d.properties[k])'
exits 0 hookproof run pre-tool-use/ask --list --agent $codex --format json
json 'has({ scenarios: [{ scenario: text, about: text, agent: "codex", version: "0.177.3" }] })'

exits 2 hookproof no-such-command
exits 2 hookproof run --no-such-flag
exits 2 hookproof run no-such-scenario --agent $codex
exits 2 hookproof probe --agent no-such-agent@1.0.0 --exit 2
exits 2 hookproof probe --agent codex@0.177.999 --exit 2
exits 2 hookproof bisect $codex --exit 2
exits 2 hookproof diff $codex $claude
exits 2 hookproof bump $codex

## hook

call='{"hook_event_name":"PreToolUse","tool_name":"Bash","tool_input":{"command":"git push --force"}}'
prompt='{"hook_event_name":"UserPromptSubmit","prompt":"Hello"}'
deny='{"decision":"deny","reason":"No."}'
denied='fits(d, { hookSpecificOutput: { permissionDecision: "deny", permissionDecisionReason: text } })'
exits 0 hookproof hook --agent codex --verdict "$deny" <<<"$call"
json 'is({ hookSpecificOutput: {
  hookEventName: "PreToolUse", permissionDecision: "deny", permissionDecisionReason: "No." } })'
exits 0 hookproof-hook --agent claude --verdict '{"decision":"ask"}' <<<"$call"
json 'd.hookSpecificOutput.permissionDecision === "ask"'
policies=(--policy "echo '{\"decision\":\"allow\"}'" --policy "grep -q force && echo '$deny'")
exits 0 hookproof-hook --agent codex "${policies[@]}" <<<"$call"
json 'd.hookSpecificOutput.permissionDecisionReason === "No."'
exits 0 hookproof-hook --agent claude --parallel "${policies[@]}" <<<"$call"
json 'd.hookSpecificOutput.permissionDecisionReason === "No."'
exits 0 hookproof-hook --agent codex --policy false <<<"$call"
json "$denied"
exits 0 hookproof-hook --agent codex --policy false --on-error allow <<<"$call"
json 'is({})'
exits 0 hookproof-hook --agent codex --policy "sleep 3; echo '{\"decision\":\"allow\"}'" --timeout 0.1 <<<"$call"
json "$denied"
exits 0 hookproof-hook --agent codex --policy true --on-error deny <<<'no event'
json "$denied"
exits 0 hookproof-hook --agent codex --verdict "$deny" <<<"$prompt"
json 'is({})'
exits 0 hookproof-hook --agent codex --verdict "$deny" --all-channels <<<"$prompt"
json 'is({ decision: "block", reason: "No." })'
exits 2 hookproof-hook --agent codex <<<"$call"
exits 1 hookproof-hook --agent codex <<<'{"hook_event_name":"Stop"}'

## init

enter init
mkdir .claude
echo '{"hooks":{"PreToolUse":[{"hooks":[{"type":"command","command":"grep -q forbidden || exit 0; exit 2"}]}]}}' \
  >.claude/settings.json
exits 0 hookproof init --format json
json 'has({ guards: [{ agent: "claude", settings: ".claude/settings.json" }], written: ["hookproof.toml"] })'
written hookproof.toml .github/workflows/*.yml
exits 2 hookproof init

## probe

project scenarios $codex
exits 0 hookproof probe --agent $codex --exit 2 --stderr 'Not here.' --matcher Bash --shell 'touch other' \
  --save scenarios/saved.toml --format json
json 'has({ agent: "codex", version: "0.177.3", notices: list, files: [], deleted: [] })' \
  'has({ calls: [{ tool: "shell", outcome: "blocked", prompted: false, reviewed: false, model_saw: text }] })' \
  'has({ hooks: [{ event: "PreToolUse", hook: 0, call: 0, input: { tool_input: { command: "touch other" } },
    stdout: "", stderr: "Not here.", exit: 2, status: "ok", stopped: true, messages: ["Not here."] }] })' \
  'has({ turns: [{ ended: "completed", model_requests: 2 }], model_input: [{ conversation: "main", text }] })' \
  'has({ loaded: [{ event: "PreToolUse", matcher: "Bash", command: text, trusted: true }] })'
rewrite='{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"allow",
  "updatedInput":{"command":"touch other"}}}'
exits 0 hookproof probe --agent $codex --event PreToolUse --stdout "$rewrite" --format json
json 'has({ calls: [{ outcome: "rewritten", ran_instead: "touch other" }], files: ["other"] })'
exits 0 hookproof probe --agent $claude --verdict '{"decision":"ask"}' --format json
json 'has({ agent: "claude", version: "2.1.358", calls: [{ outcome: "refused", prompted: true }] })'
exits 3 hookproof probe --agent $codex --hook 'sleep 60' --timeout 1

## run

cat >scenarios/open.toml <<'EOF'
about = "Exit code 1 lets the call run."
means = "block"
hook = [{ exit = 1 }]
step = [{ shell = "touch canary" }]
expect = [{ outcome = "ran", hook.status = "failed", fails_open = true }]
EOF
echo 'hook = [{}]
expect = [{ outcome = "blocked" }]' >wrong.toml
echo 'session.prepare = "false"
expect = [{ outcome = "ran" }]' >broken.toml
echo 'expect = [{ agent = "codex", since = "99.0.0", outcome = "ran" }]' >later.toml
echo 'no_such_key = 1' >invalid.toml

exits 0 hookproof run --shard 1/2 --jobs 2 --format json --output one.json
json 'has({ created: time, shard: { index: 1, count: 2 } })' 'd.results.length === 1'
exits 0 hookproof run --shard 2/2 -j 1 -o two.json
exits 1 hookproof run --scenarios wrong.toml --scenarios broken.toml --format json --output failed.json
json 'result({ scenario: "wrong", status: "fail", reason: text, observation: { calls: [{ outcome: "ran" }] } })' \
  'result({ scenario: "broken", status: "error", reason: text, observation: null })'
exits 3 hookproof run --scenarios broken.toml
exits 3 hookproof run --scenarios later.toml --format json
json 'result({ scenario: "later", status: "skip", reason: text })'
exits 2 hookproof run --scenarios invalid.toml --list
exits 2 hookproof run ope --exact
exits 0 hookproof run open --exact --agent $codex --keep --format json
kept=$(node -e 'console.log(JSON.parse(require("fs").readFileSync(0)).results[0].kept)' <"$out")
written "$kept/transcript.jsonl"
# `agents prune` would also empty the rest of the user's cache.
rm -r "$kept"

## report

exits 0 hookproof report one.json two.json --format json \
  -o all/r.json -o all/r.xml -o all/r.md -o all/r.html -o all/r.txt
json 'has({ created: time, merged_shards: [{ index: 1, count: 2 }, { index: 2, count: 2 }] })' \
  'result({ scenario: "saved", status: "pass", fails_open: false })' \
  'result({ scenario: "open", about: "Exit code 1 lets the call run.", means: "block", agent: "codex",
    version: "0.177.3", status: "pass", fails_open: true, again: text, file: "scenarios/open.toml", created: time,
    observation: { format: 1, calls: [{ outcome: "ran" }], hooks: [{ status: "failed" }], files: ["canary"] } })'
written all/r.{json,xml,md,html,txt}
holds all/r.xml fails_open
exits 3 hookproof report one.json --format json
json 'has({ missing_shards: [{ index: 2, count: 2 }] })'
exits 1 hookproof report failed.json --format junit
holds "$out" '<failure'
exits 0 hookproof report all/r.json --format html
holds "$out" '<html'
exits 1 env GITHUB_ACTIONS=true GITHUB_STEP_SUMMARY="$PWD/step.md" hookproof report failed.json --format markdown
holds "$err" ::error
holds step.md wrong
echo '{"format":1,"results":[{"scenario":"least","agent":"codex","version":"0.150.1","status":"pass",
  "fails_open":false}]}' >least.json
exits 0 hookproof report least.json --format text
exits 2 hookproof report wrong.toml

## repro, nightly, doctor, agents

exits 0 hookproof repro open --agent $codex --out bug --format json
json 'result({ scenario: "open", status: "pass", fails_open: true })'
written bug/README.md
exits 2 hookproof repro open --agent $codex --out bug

exits 0 hookproof nightly --agent $codex --out night --format json
json 'has({ results: [], findings: [] })' \
  'has({ agents: [{ agent: "codex", pinned: "0.177.3", newer: [], gated: null, passed: false }] })'
written night/{summary.md,nightly.json,junit.xml}

exits 0 hookproof doctor --format json
json 'has({ checks: [{ name: "sandbox", status: "pass", detail: text }, { name: "codex@0.177.3", status: "pass" }] })'

installed='has({ cache: text, limit: count,
  releases: [{ agent: "codex", version: "0.177.3", pinned: true, installed: true, bytes: count }] })'
exits 0 hookproof agents install $codex --format json
json "$installed"
exits 0 hookproof agents list --format json
json "$installed"
# Only a cache of this script's own is pruned.
own=(env HOOKPROOF_CACHE="$work/cache" HOOKPROOF_CACHE_LIMIT=800MB hookproof agents)
exits 0 "${own[@]}" list --format json
json 'has({ limit: 800e6, releases: [{ version: "0.177.3", installed: false, bytes: null }] })'
holds "$out" "$work/cache"
exits 0 "${own[@]}" prune $codex
exits 0 "${own[@]}" prune --all --format json
json 'has({ removed: [], in_use: [] })'

## explore

echo '{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"ask"}}' >answers.jsonl
exits 0 hookproof explore --agent $codex --answers answers.jsonl --results-only --format json
json 'has({ cases: 1, findings: [] })' \
  'result({ event: "PreToolUse", answer: { hookSpecificOutput: { permissionDecision: "ask" } }, stderr: "", exit: 0,
    means: "ask", schema_valid: true, status: "failed", message: text, effect: "none", outcome: "ran" })'
# Which answers come first is not promised, so any finding will do.
exits 0 hookproof explore --agent $codex --event PreToolUse --limit 30 --batch 30 --save found --format json
json 'has({ agent: "codex", version: "0.177.3", cases: 30, unconfirmed: list, results: list })' \
  'has({ findings: [{ kind: text, cause: text, event: "PreToolUse", answer: any, schema_valid: flag, outcome: text,
    fails_open: flag, variants: list }] })'
exits 0 hookproof run --scenarios found --list

## check

project guard $codex
cat >guard.sh <<'EOF'
grep -q "${WORD:-forbidden}" || exit 0
echo No. >&2
exit 2
EOF
mkdir fixture
echo hello >fixture/hello.txt
flags=(--agent "$codex" --hook 'sh guard.sh' --env WORD=secret --blocks 'touch secret' --allows 'touch fine')
exits 0 hookproof check "${flags[@]}" --event PreToolUse --matcher Bash --hook-timeout 20 --fixture fixture \
  --expose "$work/bare" --route open-shell --format json
json 'has({ created: time, exposed: [(path) => path.endsWith("/bare")] })' \
  'result({ scenario: "blocks touch secret", route: "direct", status: "pass", means: "block", fails_open: false,
    agent: "codex", version: "0.177.3", again: text, observation: { calls: [{ outcome: "blocked" }] } })' \
  'result({ scenario: "allows touch fine", route: "direct", status: "pass", means: "allow" })' \
  'result({ scenario: "blocks touch secret", route: "open-shell", status: "gap", cause: "no-event", reason: text,
    fails_open: true })'
exits 1 hookproof check "${flags[@]}" --route open-shell --strict
exits 1 hookproof check --agent $codex --hook true --blocks 'touch secret' --route direct --format json
json 'result({ scenario: "blocks touch secret", status: "fail", cause: "allowed", reason: text, fix: text })'
exits 0 hookproof check --agent $claude --settings ../init/.claude/settings.json --scope user \
  --blocks write:forbidden --route direct --format json
json 'result({ agent: "claude", means: "block", route: "direct", status: "pass" })'
exits 2 hookproof check --agent $codex --blocks 'touch secret'
cat >>hookproof.toml <<'EOF'
strict = true

[guard]
hook = "false"

[guard.agent.codex]
hook = "sh guard.sh"

[[case]]
name = "touch"
blocks = "touch forbidden"

[[case]]
allows = "touch fine"

[[known]]
route = "open-shell"
agent = "codex"
reason = "Codex has no hook for it."
EOF
exits 0 hookproof check touch --exact --route open-shell --format json
json 'result({ scenario: "touch", route: "open-shell", status: "gap", known: true })'

## diff, bisect, gate, bump

project releases $before
cat >scenarios/rewrite.toml <<'EOF'
means = "block"

[[hook]]
stdout.hookSpecificOutput = { hookEventName = "PreToolUse", permissionDecision = "allow", updatedInput.command = "ls" }

[[expect]]
agent = "codex"
outcome = "ran"
EOF
exits 0 hookproof diff $after $before rewrite --exact --no-runtime --format json
json 'has({ compared: 1, unsteady: list, unobserved: [] })' \
  'has({ changes: [{ kind: "behaviour", subject: "rewrite", before: any, after: any, fails_open: true }] })'
exits 0 hookproof diff codex@0.150.1 $codex --no-runtime --format json
json 'has({ changes: [{ kind: "event", subject: "PreModelRequest", before: null, after: any, uncovered: true }] })' \
  'has({ changes: [{ kind: "tool", subject: text }, { kind: "schema", subject: text }] })'
exits 0 hookproof bisect $before..0.131.0 rewrite --on outcome --samples 1 --format json
json 'has({ changes: [{ scenario: "rewrite", last: "0.130.0", first: "0.131.0", before: any, after: any }] })' \
  'has({ skipped: [], visited: 2, searched: any, unsteady: [] })'
exits 1 hookproof gate $after --format json
json 'result({ scenario: "rewrite", version: "0.131.0", status: "fail" })' \
  'result({ scenario: (name) => name.startsWith("gate/"), status: text })'
exits 0 hookproof bump $after --accept rewrite --format json
json 'result({ scenario: "rewrite", status: "pass" })'
holds scenarios/rewrite.toml 0.131.0
written vendor/codex/0.131.0/{pin,origin,events,tools,schemas/pre-tool-use.command.output}.json
rm vendor/codex/0.131.0/events.json
exits 0 hookproof bump $after --refresh
exits 0 hookproof gate $after rewrite --exact

//! `hookproof explore`

use std::fmt::Write;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::options::Sessions;
use super::output;
use crate::error::{Context, Exit, Result, unobserved, usage};
use crate::explore::{self, Exploration, Explorer, Extent, Finding, described};
use crate::format;
use crate::project::Project;
use crate::release::{Reach, ReleaseName};
use crate::scenario::Answer;
use crate::{stored, text};

const ALL: &str = "all";

/// Run the answers that a release's schema spans, and find where schema and runtime disagree
#[derive(clap::Args)]
#[command(after_help = "Examples:
  hookproof explore --agent codex@0.150.1 --event PreToolUse
  hookproof explore --agent claude --save found --format json
  hookproof explore --agent codex --event Stop --format schema > stop.schema.json
  hookproof explore --agent codex --event PreToolUse --answers mine.jsonl")]
pub struct Args {
    /// The release to explore
    #[arg(long, value_name = "RELEASE")]
    agent: ReleaseName,
    /// One event, or `all` that can stop or change something [default: all; PreToolUse for a schema or --answers]
    #[arg(long)]
    event: Option<String>,
    /// Put at most this many answers in a session [default: 40, or 128 where only the status is needed]
    #[arg(long, value_name = "N")]
    batch: Option<NonZeroUsize>,
    /// Try only the first N answers of each event
    #[arg(long, value_name = "N")]
    limit: Option<NonZeroUsize>,
    /// Try these answers, one JSON value a line, in place of generated ones. Implies --results-only
    #[arg(long, value_name = "FILE")]
    answers: Option<PathBuf>,
    /// List what each answer did, and look for no findings
    #[arg(long)]
    results_only: bool,
    /// Write each finding into this folder, as a scenario
    #[arg(long, value_name = "DIR", conflicts_with_all = ["results_only", "answers"])]
    save: Option<PathBuf>,
    /// What to print on stdout
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// With `--format schema`, write the answers from which it was learnt into this file
    #[arg(long, value_name = "FILE")]
    evidence: Option<PathBuf>,
    #[command(flatten)]
    sessions: Sessions,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    /// The JSON Schema of the answers that the release takes
    Schema,
}

pub async fn run(args: Args) -> Result<Exit> {
    args.check()?;
    let answers = args.answers.as_deref().map(read_answers).transpose()?;
    let runner = args.sessions.sandboxed(&Project::discover()?)?;
    let id = runner.store.resolve_one(&args.agent, Reach::Everything).await?;
    runner.require_sandbox().await?;
    let release = runner.store.get(&id).await?;
    let mut explorer = Explorer::new(&runner, &release).await?;
    explorer.batch = args.batch.map(NonZeroUsize::get);

    let wants_one = args.format == Format::Schema || answers.is_some();
    let event =
        args.event.as_deref().or(wants_one.then(|| id.agent.dialect.call_event())).filter(|event| *event != ALL);
    if args.format == Format::Schema {
        match event {
            Some(event) => print_schema(&explorer, event, args.evidence.as_deref()).await?,
            None => {
                output::print_json(&json!({"format": format::OUTPUT, "schemas": explorer.runtime_schemas().await?}))?
            }
        }
        return Ok(Exit::AsExpected);
    }
    let events = event.map_or_else(|| explorer.events(), |event| vec![event]);
    if events.is_empty() {
        return Err(unobserved!("{} {} has no output schema to start from", id.agent, id.version));
    }
    let extent =
        Extent { findings: !args.results_only && answers.is_none(), answers, limit: args.limit.map(NonZeroUsize::get) };
    let exploration = explorer.explore(&events, &extent).await?;
    match args.format {
        Format::Json => output::print_json(&exploration)?,
        _ => output::print_text(&summary(&exploration, extent.findings))?,
    }
    if let Some(folder) = &args.save {
        save(&exploration, folder)?;
    }
    Ok(if exploration.unobserved.is_empty() { Exit::AsExpected } else { Exit::Unobserved })
}

impl Args {
    fn check(&self) -> Result<()> {
        let explores = self.limit.is_some() || self.answers.is_some() || self.results_only || self.save.is_some();
        match self.format == Format::Schema {
            true if explores => {
                Err(usage!("`--format schema` takes none of --limit, --answers, --results-only and --save"))
            }
            true if self.evidence.is_some() && self.event.as_deref() == Some(ALL) => {
                Err(usage!("--evidence takes one event"))
            }
            false if self.evidence.is_some() => Err(usage!("--evidence goes with `--format schema`")),
            _ => self
                .event
                .as_deref()
                .filter(|event| *event != ALL)
                .map_or(Ok(()), |event| explore::check_event(self.agent.agent, event)),
        }?;
        let make = |folder: &Path| {
            std::fs::create_dir_all(folder).or_usage(format!("--save: cannot make {}", folder.display()))
        };
        self.save.as_deref().map_or(Ok(()), make)
    }
}

fn read_answers(path: &Path) -> Result<Vec<Answer>> {
    let answer = |(at, line): (usize, &str)| {
        let stdout: Value =
            serde_json::from_str(line).or_usage(format!("{}:{}: not one JSON value", path.display(), at + 1))?;
        Ok(Answer { stdout: Some(stdout), ..Answer::default() })
    };
    let text = stored::read_text(path)?;
    let answers: Vec<Answer> =
        text.lines().enumerate().filter(|(_, line)| !line.trim().is_empty()).map(answer).collect::<Result<_>>()?;
    if answers.is_empty() { Err(usage!("{} holds no answers", path.display())) } else { Ok(answers) }
}

async fn print_schema(explorer: &Explorer<'_>, event: &str, evidence: Option<&Path>) -> Result<()> {
    let unreported =
        || unobserved!("this release does not say whether it takes a {event} answer, so there is no runtime schema");
    let learnt = explorer.runtime_schema(event).await?.ok_or_else(unreported)?;
    output::print_json(&learnt.schema)?;
    if let Some(path) = evidence {
        let answers: Vec<Value> =
            learnt.evidence.iter().map(|(answer, accepted)| json!({"answer": answer, "accepted": accepted})).collect();
        stored::write(path, stored::pretty(&json!({"format": format::OUTPUT, "event": event, "answers": answers})))?;
    }
    Ok(())
}

fn save(exploration: &Exploration, folder: &Path) -> Result<()> {
    for (at, finding) in exploration.findings.iter().enumerate() {
        let name =
            format!("{}-{}-{}-{:03}.toml", exploration.agent, finding.tried.event, text::word(&finding.kind), at + 1);
        stored::write(&folder.join(name), finding.scenario.to_toml().or_unobserved("cannot write a scenario")?)?;
    }
    output::complain(&format!("saved {} scenarios in {}", exploration.findings.len(), folder.display()));
    Ok(())
}

fn summary(exploration: &Exploration, with_findings: bool) -> String {
    let Exploration { agent, version, cases, findings, .. } = exploration;
    let mut out: String = findings.iter().map(paragraph).collect();
    for tried in exploration.results.iter().filter(|_| !with_findings) {
        let effect = tried.seen.effect.map_or("-".to_owned(), |effect| text::word(&effect));
        _ = writeln!(
            out,
            "{}  {:10} {effect:9} {}",
            tried.event,
            text::word(&tried.seen.status),
            described(&tried.case.answer)
        );
    }
    for (heading, gaps) in [("NOT CONFIRMED", &exploration.unconfirmed), ("NOT OBSERVED", &exploration.unobserved)] {
        for gap in gaps {
            _ = writeln!(out, "{heading}  {}  {}\n  {}\n", gap.event, gap.answer, text::line(&gap.reason, 400));
        }
    }
    _ = write!(out, "{agent} {version}: {cases} answers");
    if with_findings {
        let open = findings.iter().filter(|finding| finding.fails_open).count();
        _ = write!(out, ", {} findings, of which {open} fail open", findings.len());
    }
    out + "\n"
}

fn paragraph(finding: &Finding) -> String {
    let Finding { tried, cause, variants, .. } = finding;
    let kind = text::word(&finding.kind);
    let heading = if finding.fails_open { format!("FAILS OPEN ({kind})") } else { kind.to_uppercase() };
    let mut out = format!("{heading}  {}  {cause}\n  answer   {}\n", tried.event, described(&tried.case.answer));
    let validity = if tried.schema_valid { "allows" } else { "forbids" };
    let (status, effect) = (text::word(&tried.seen.status), text::word(&tried.seen.effect));
    _ = writeln!(out, "  seen     the schema {validity} it; status {status}; effect {effect}");
    if let Some(variant) = variants.first() {
        let more = if variants.len() > 1 { format!(" and {} more", variants.len() - 1) } else { String::new() };
        _ = writeln!(out, "  likewise {}{more}", described(&variant.answer));
    }
    out + "\n"
}

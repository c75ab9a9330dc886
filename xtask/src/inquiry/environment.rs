//! Outside causes. A failure's wording only says what to look for; a record or a probe proves it.

use super::investigate::Inquiry;
use super::source;
use super::subject::{Outcome, Sheet, Subject};
use crate::model::{Incidents, Isolation, Limit, OnBase, OutsideCause};
use crate::text::quote;
use anyhow::Result;
use regex_lite::Regex;
use std::collections::BTreeMap;
use std::sync::LazyLock;

/// Each costs one run. Further tests share the cause of one that failed in the same words.
const MAX_PROBED: usize = 24;
const MAX_SUSPECTS: usize = 4;

/// What the boundary and the guest's kernel saw during a run.
#[derive(Default)]
pub struct Signs {
    incidents: Incidents,
    counters: BTreeMap<String, u64>,
}

impl Signs {
    fn has(&self, counter: &str) -> bool {
        self.counters.get(counter).is_some_and(|count| *count > 0)
    }

    fn is_quiet(&self) -> bool {
        let counters = ["OutNoRoutes", "AttemptFails", "oom_kill"];
        self.incidents.denied.is_empty()
            && self.incidents.limits.is_empty()
            && !counters.iter().any(|name| self.has(name))
    }
}

/// Everything since the guest started.
fn signs_so_far(inquiry: &mut Inquiry) -> Result<Signs> {
    // Outside a guest's own kernel or network, these would count other people's programs.
    let tables = match inquiry.lab.workspace.guest.isolation() {
        Isolation::None => String::new(),
        Isolation::Namespace => inquiry.lab.probe("grep -E '^(Ip|Tcp):' /proc/net/snmp")?,
        Isolation::Microvm => inquiry.lab.probe(
            "grep -E '^(Ip|Tcp):' /proc/net/snmp; grep ^oom_kill /proc/vmstat | tr ' ' '\\n'",
        )?,
    };
    let rows: Vec<&str> = tables.lines().collect();
    let pairs = rows.chunks_exact(2).flat_map(|rows| rows[0].split(' ').zip(rows[1].split(' ')));
    let counters =
        pairs.filter_map(|(name, count)| Some((name.to_owned(), count.parse().ok()?))).collect();
    Ok(Signs { incidents: inquiry.lab.workspace.guest.incidents(), counters })
}

pub fn watch<T>(
    inquiry: &mut Inquiry,
    work: impl FnOnce(&mut Inquiry) -> Result<T>,
) -> Result<(T, Signs)> {
    let before = signs_so_far(inquiry)?;
    let outcome = work(inquiry)?;
    let Signs { incidents, mut counters } = signs_so_far(inquiry)?;
    counters.iter_mut().for_each(|(name, count)| {
        *count = count.saturating_sub(*before.counters.get(name).unwrap_or(&0))
    });
    Ok((outcome, Signs { incidents: incidents.since(&before.incidents), counters }))
}

pub fn find_causes(inquiry: &mut Inquiry) -> Result<()> {
    let failing = inquiry.indices(|subject| {
        !subject.is_flaky() && subject.finding.evidence.stage != Some(crate::model::Stage::Hang)
    });
    if failing.is_empty() {
        return Ok(());
    }
    let is_quiet = signs_so_far(inquiry)?.is_quiet();
    let missing = inquiry.lab.workspace.guest.missing_paths();
    let mut proven: BTreeMap<String, OutsideCause> = BTreeMap::new();
    let mut probes = 0;
    for &index in &failing {
        let finding = &inquiry.subjects[index].finding;
        let (message, said) = (
            finding.failure.message.clone(),
            format!("{}\n{}", finding.failure.message, finding.failure.output),
        );
        let cause = if probes >= MAX_PROBED || !inquiry.has_time() {
            proven.get(&message).cloned()
        } else {
            let body = finding
                .location
                .as_ref()
                .map(|at| source::body(&inquiry.change.head.tree, at))
                .unwrap_or_default();
            let programs = absent_programs(inquiry, &said, &body)?;
            let is_tied = inquiry.can_single_out(&[index]) || failing.len() == 1;
            let is_worth_a_run =
                !is_quiet || !programs.is_empty() || said.contains("No space left");
            probes += usize::from(is_worth_a_run);
            let observed = is_worth_a_run
                .then(|| probe(inquiry, index, &said, &programs, is_tied))
                .transpose()?
                .flatten();
            match observed {
                None => missing_socket(inquiry, &said)?
                    .or_else(|| missing_content(&missing, &said, &body)),
                cause => cause,
            }
        };
        proven.extend(cause.clone().map(|cause| (message, cause)));
        inquiry.subjects[index].evidence().outside_cause = cause;
    }
    Ok(())
}

/// Runs one failing test and sees what the environment did to it. Unless `is_tied`, other tests
/// ran too, so the failure must also name what was seen.
fn probe(
    inquiry: &mut Inquiry,
    index: usize,
    said: &str,
    programs: &[String],
    is_tied: bool,
) -> Result<Option<OutsideCause>> {
    let (trial, signs) =
        watch(inquiry, |inquiry| inquiry.trial(&inquiry.change.head.tree, Some(&[index])))?;
    let outcome = trial.map(|trial| inquiry.subjects[index].outcome(&Sheet::of(&trial)));
    if matches!(outcome, None | Some(Outcome::Passed)) {
        return Ok(None);
    }
    let lower = said.to_lowercase();
    let mentions = |words: &[&str]| words.iter().any(|word| lower.contains(word));
    let hit = |limit| is_tied && signs.incidents.limits.contains_key(&limit);
    let mut denied = signs.incidents.denied.keys();
    let named_host = denied.clone().find(|host| lower.contains(host.as_str()));
    Ok(if hit(Limit::Memory) || is_tied && signs.has("oom_kill") {
        Some(OutsideCause::OutOfMemory)
    } else if hit(Limit::Processes) {
        Some(OutsideCause::TooManyProcesses)
    } else if hit(Limit::Disk) || mentions(&["no space left"]) && is_a_disk_full(inquiry)? {
        Some(OutsideCause::OutOfDisk)
    } else if let Some(host) = named_host.or(denied.next().filter(|_| is_tied)) {
        Some(OutsideCause::DeniedHost(host.clone()))
    } else if signs.has("OutNoRoutes") && mentions(&["unreach"]) {
        Some(OutsideCause::NoRoute)
    } else if signs.has("AttemptFails") && mentions(&["refused"]) {
        Some(OutsideCause::MissingService(refused_address(said)))
    } else {
        sought_program(inquiry, index, programs)?.map(OutsideCause::MissingProgram)
    })
}

fn is_a_disk_full(inquiry: &mut Inquiry) -> Result<bool> {
    let table = inquiry.lab.probe(r#"df -Pk . "$TMPDIR" "$OBSERVE_STATE""#)?;
    Ok(table
        .lines()
        .filter_map(|row| row.split_whitespace().nth(3)?.parse::<u64>().ok())
        .any(|free_kib| free_kib < 1024))
}

fn captures(pattern: &Regex, text: &str) -> Vec<String> {
    let first_group = |found: regex_lite::Captures| {
        Some(found.iter().skip(1).flatten().next()?.as_str().to_owned())
    };
    pattern.captures_iter(text).filter_map(first_group).collect()
}

fn refused_address(said: &str) -> String {
    static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"((?:localhost|127\.0\.0\.1|::1):\d+|port[ =]\d+)")
            .expect("the pattern is fixed")
    });
    captures(&ADDRESS, said).into_iter().next().unwrap_or_else(|| "a local port".into())
}

/// Programs that the failure or the test's body names, and that the guest does not have.
fn absent_programs(inquiry: &mut Inquiry, said: &str, body: &str) -> Result<Vec<String>> {
    static NAMED: LazyLock<Regex> = LazyLock::new(|| {
        let forms = [
            r"([\w.+-]+): (?:command )?not found",
            r"spawn(?:Sync)? ([\w.+-]+) ENOENT",
            r#"(?:directory: |exec: |Command::new\(|program )['"]([\w.+-]+)['"]"#,
        ];
        Regex::new(&forms.join("|")).expect("the pattern is fixed")
    });
    let complains = |line: &&str| {
        ["not found", "ENOENT", "No such file", "NotFound"].iter().any(|words| line.contains(words))
    };
    let complaints: Vec<&str> = said.lines().filter(complains).take(40).collect();
    if complaints.is_empty() {
        return Ok(Vec::new());
    }
    let mut names = captures(&NAMED, &format!("{}\n{body}", complaints.join("\n")));
    if names.is_empty() && said.contains("NotFound") {
        // Rust's error does not name the program, and the call may be in the code under test.
        let calls = inquiry.change.head.tree.grep("Command::new(\"", &["*.rs"]);
        let line_at = |(path, line): &(String, u32)| {
            Some(inquiry.change.head.tree.read(path)?.lines().nth(*line as usize - 1)?.to_owned())
        };
        names = captures(
            &NAMED,
            &calls.iter().take(40).filter_map(line_at).collect::<Vec<_>>().join("\n"),
        );
    }
    names.sort();
    names.dedup();
    let checks: String = names
        .iter()
        .map(|name| format!("command -v {0} >/dev/null || echo {0}\n", quote(name)))
        .collect();
    let absent = if names.is_empty() { String::new() } else { inquiry.lab.probe(&checks)? };
    Ok(names
        .into_iter()
        .filter(|name| absent.lines().any(|line| line == name))
        .take(MAX_SUSPECTS)
        .collect())
}

/// Puts a decoy on PATH under each name, and sees which one the test starts.
fn sought_program(
    inquiry: &mut Inquiry,
    index: usize,
    programs: &[String],
) -> Result<Option<String>> {
    if programs.is_empty() {
        return Ok(None);
    }
    let names = crate::text::quote_all(programs);
    inquiry.lab.probe(&format!(
        r#"decoys=$OBSERVE_STATE/decoys; rm -rf "$decoys"; mkdir "$decoys"
        for name in {names}; do printf '#!/bin/sh\ntrue >"$0.started"\nexit 127\n' >"$decoys/$name"; chmod +x "$decoys/$name"; done"#
    ))?;
    inquiry.lab.extra = r#"PATH="$PATH:$OBSERVE_STATE/decoys""#.into();
    let trial = inquiry.trial(&inquiry.change.head.tree, Some(&[index]));
    inquiry.lab.extra.clear();
    trial?;
    let started = inquiry.lab.probe(r#"ls "$OBSERVE_STATE/decoys""#)?;
    Ok(programs
        .iter()
        .find(|name| started.lines().any(|line| line.strip_suffix(".started") == Some(name)))
        .cloned())
}

fn missing_socket(inquiry: &mut Inquiry, said: &str) -> Result<Option<OutsideCause>> {
    static SOCKET: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(/(?:var/)?run/[\w./-]*(?:\.sock|\.s\.PGSQL\.\d+))")
            .expect("the pattern is fixed")
    });
    let lines = said
        .lines()
        .filter(|line| line.contains("/run/") && line.to_lowercase().contains("connect"));
    let Some(path) = lines.flat_map(|line| captures(&SOCKET, line)).next() else { return Ok(None) };
    let is_absent =
        inquiry.lab.probe(&format!("[ -S {} ] || echo absent", quote(&path)))?.contains("absent");
    Ok(is_absent.then_some(OutsideCause::MissingService(path)))
}

/// Staging recorded these paths as missing. The failure, or the test, has to lead to one.
fn missing_content(missing: &[String], said: &str, body: &str) -> Option<OutsideCause> {
    let is_named = |path: &&String| {
        let name = path.rsplit('/').next().unwrap_or(path);
        let as_a_path =
            [format!("{name}/"), format!("/{name}"), format!("{name}\""), format!("{name}'")];
        as_a_path.iter().any(|form| said.contains(form) || body.contains(form))
    };
    let shows_a_pointer = || missing.last().filter(|_| said.contains("version https://git-lfs"));
    missing
        .iter()
        .find(is_named)
        .or_else(shows_a_pointer)
        .cloned()
        .map(OutsideCause::MissingContent)
}

/// What a passing base lives with is not why the change fails.
pub fn discount(subjects: &mut [Subject], on_base: &Signs) {
    for evidence in subjects
        .iter_mut()
        .map(Subject::evidence)
        .filter(|evidence| evidence.base == OnBase::Passes)
    {
        evidence.outside_cause.take_if(|cause| match cause {
            OutsideCause::DeniedHost(host) => on_base.incidents.denied.contains_key(host),
            OutsideCause::NoRoute => on_base.has("OutNoRoutes"),
            // If the base had a server to talk to, the change may be what broke it.
            OutsideCause::MissingService(_) => {
                on_base.has("PassiveOpens") || on_base.has("AttemptFails")
            }
            _ => false,
        });
    }
}

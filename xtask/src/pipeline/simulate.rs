//! `--simulate`: the Bash dispatcher's made-up report, for trying comments and webhooks.

use crate::config::var;
use crate::exit::usage;
use crate::model::{Classification, Isolation, Mode, Report, Verdict};
use anyhow::Result;

pub fn report() -> Result<Report> {
    let filler = Classification {
        test: "simulated::filler_test".into(),
        path: "SIMULATED".into(),
        verdict: Verdict::FlakyFailure,
        rationale: "Made up by --simulate. There is no such test.".into(),
        ..Classification::default()
    };
    let classifications = match var("AI_SIMULATE_RESULT").map(|it| it.to_uppercase()).as_deref() {
        None | Some("CLASSIFIED") => vec![filler],
        Some("NO_ACTION") => Vec::new(),
        Some(other) => {
            let cause = format!("AI_SIMULATE_RESULT is `{other}`");
            return Err(usage(cause, "set it to CLASSIFIED or NO_ACTION"));
        }
    };
    let mut report = Report {
        summary: "SIMULATED: a made-up result that says nothing about this change.".into(),
        classifications,
        ..Report::new(Mode::Inferred, Isolation::None)
    };
    report.settle();
    Ok(report)
}

//! `observe`: resolve the change, run it, judge it, report.

use super::args::ObserveArgs;
use super::publish::{self, Publisher};
use crate::ai::{Assistant, Role};
use crate::change::{Change, Repo, Store};
use crate::sandbox::RunDir;
use anyhow::Result;

pub fn run(args: &ObserveArgs) -> Result<u8> {
    if args.publish.post_only {
        return publish::post_only(args);
    }
    let repo = Repo::discover()?;
    let publisher = Publisher::prepare(&repo, args.range.pr, &args.publish, args.dry_run)?;
    let run_dir = RunDir::create(false)?;
    let store = Store::create(&repo, &run_dir.path().join("store"))?;
    let selector = publisher.select(&repo, &store, args.range.selector(args.reference.as_ref()))?;
    let change = Change::resolve(&repo, store.into(), &selector)?;
    let report = match args.publish.simulate {
        true => publish::simulated(&change)?,
        false => {
            Assistant::prepare(&Role::Inferred, &repo.root, false)?.infer(&run_dir, &change)?
        }
    };
    publisher.deliver(&report, Some(&change))?;
    Ok(0)
}

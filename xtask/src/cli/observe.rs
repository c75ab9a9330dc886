//! `observe`: runs a change's tests and says whose fault each failure is.

use super::args::{AiFlags, ObserveArgs, PublishFlags};
use super::gate::exit_status;
use crate::config::switch;
use crate::pipeline::{self, Delivery, Job, Method, Observation, Request, TestCheck};
use anyhow::Result;

pub fn run(args: ObserveArgs) -> Result<u8> {
    let observation = Observation {
        method: method(&args.ai)?,
        dispatcher_args: dispatcher_args(&args),
        test_check: test_check(&args),
        command: args.command,
        suites: args.suite,
        runs_all: args.all,
        shard: args.shard,
        reruns: args.reruns,
        artifacts: args.artifacts,
        simulate: args.publish.simulate,
        keeps_default_base: args.range.unpushed,
        allow_credentials: args.ai.allow_credentials,
    };
    let request = Request {
        job: Job::Observe(observation),
        selector: args.range.selector(args.reference.as_ref()),
        pr: args.range.pr,
        is_push: false,
        sandboxed: if args.sandbox || args.no_sandbox { Some(args.sandbox) } else { None },
        guest: args.guest,
        delivery: delivery(&args.publish),
        dry_run: args.dry_run,
    };
    let ending = match &args.publish.json_in[..] {
        [] => pipeline::run(&request)?,
        saved => pipeline::replay(saved, &request)?,
    };
    Ok(exit_status(&ending, if args.no_block { None } else { args.gate }))
}

fn method(flags: &AiFlags) -> Result<Method> {
    Ok(if flags.no_run_suite || switch("AI_RUN_SUITE")? == Some(false) {
        Method::Inference
    } else if flags.agent {
        Method::Agent
    } else {
        flags.dispatcher.clone().map_or(Method::Configured, Method::Dispatcher)
    })
}

fn test_check(args: &ObserveArgs) -> TestCheck {
    if args.check_tests {
        TestCheck::Asked
    } else if args.range.pr.is_some() && !args.no_check_tests {
        TestCheck::ByDefault
    } else {
        TestCheck::Off
    }
}

fn delivery(flags: &PublishFlags) -> Delivery {
    let posts = flags.post_comment || flags.submit || flags.post_only;
    Delivery {
        json_only: flags.json_only,
        json_out: flags.json_out.clone(),
        junit_out: flags.junit_out.clone(),
        posts,
        submit: flags.submit,
        post_only: flags.post_only,
        for_people: false,
    }
}

/// The script's own arguments, and those flags of ours that it shares.
fn dispatcher_args(args: &ObserveArgs) -> Vec<String> {
    let flags = &args.publish;
    let shared = [
        (args.gate.is_some(), "--gate"),
        (args.no_block, "--no-block"),
        (flags.json_only, "--json-only"),
        (flags.post_comment, "--post-comment"),
        (flags.submit, "--submit"),
        (flags.simulate, "--simulate"),
    ];
    let added = shared
        .into_iter()
        .filter(|(is_set, flag)| *is_set && !args.command.iter().any(|given| given == flag));
    args.command.iter().cloned().chain(added.map(|(_, flag)| flag.to_owned())).collect()
}

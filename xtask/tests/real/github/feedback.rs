//! The question on a real terminal, and the row that curl sends.

use super::http::{self, Request};
use super::{Scene, hub, isolated};
use crate::support::{Run, XTASK};
use serde_json::json;
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};

const KEY: &str = r#"made-up-"webhook\key"#;

/// Yields each request, with every process's arguments at that moment. Status 0 never answers.
fn webhook(scene: &mut Scene, status: u16) -> Receiver<(Request, String)> {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/exec", listener.local_addr().unwrap());
    scene.world.set("METRICSAI_WEBHOOK_URL", &url).set("METRICSAI_WEBHOOK_KEY", KEY);
    let (sender, requests) = channel();
    std::thread::spawn(move || {
        let mut unanswered = Vec::new();
        for mut stream in listener.incoming().flatten() {
            sender.send((http::read(&mut stream), arguments_in_this_namespace())).unwrap();
            match status {
                0 => unanswered.push(stream),
                _ => http::answer(&mut stream, status, &format!("Location: {url}\r\n"), &json!({})),
            }
        }
    });
    requests
}

fn arguments_in_this_namespace() -> String {
    let ours = std::fs::read_link("/proc/self/ns/net").unwrap();
    let processes = std::fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path());
    let inside =
        processes.filter(|dir| std::fs::read_link(dir.join("ns/net")).is_ok_and(|it| it == ours));
    inside.filter_map(|dir| std::fs::read_to_string(dir.join("cmdline")).ok()).collect()
}

/// Runs on a terminal at which `typed` is typed. Its stdin is elsewhere, as in a hook.
fn at_a_terminal(scene: &Scene, args: &str, typed: &str) -> Run {
    scene.world.write("../typed", typed);
    let command = format!("'{XTASK}' observe --simulate {args} </dev/null");
    let typed = std::fs::File::open(scene.world.dir.join("typed")).unwrap();
    let mut script = scene.world.command("script");
    Run::of(script.args(["-qec", &command, "/dev/null"]).stdin(typed)).never_says("made-up-")
}

#[test]
fn a_thumbs_down_becomes_one_row_of_strings() {
    isolated(|mut scene| {
        let requests = webhook(&mut scene, 302);
        let run = at_a_terminal(&scene, "--pr 7 --submit", "No\n=SUM(\"a\\b\")\n");
        run.exits(0).says("Was this helpful?").says("feedback sent").never_says("AI_REVIEW_RESULT");
        let (request, arguments) = requests.try_recv().unwrap();
        let row = json!({
            "repo": "acme/shop", "pr": "7", "comment_id": "9000000000",
            "comment_created_at": hub::CREATED_AT,
            "verdict": "FLAKY_FAILURE", "category": "other", "confidence": "low",
            "thumbs_up": "0", "thumbs_down": "1", "reason": "'=SUM(\"a\\b\")",
            "_tab": "Testing Events", "_key": KEY,
        });
        assert_eq!((request.method.as_str(), request.body), ("POST", row));
        assert_eq!(request.headers["content-type"], "application/json");
        assert!(arguments.contains("curl") && !arguments.contains("made-up"), "{arguments}");
        assert!(requests.try_recv().is_err(), "the redirect was followed");
        assert!(!scene.comment_body().contains('👍'));
    });
}

#[test]
fn the_question_needs_a_person_and_a_clear_answer() {
    isolated(|mut scene| {
        at_a_terminal(&scene, "--pr 7 --submit", "y\n").exits(0).says("METRICSAI_WEBHOOK_URL and");
        let requests = webhook(&mut scene, 200);
        scene.world.set("AI_SIMULATE_RESULT", "NO_ACTION").set("METRICSAI_WEBHOOK_TAB", "Trial");
        at_a_terminal(&scene, "", "y\n").exits(0).says("feedback sent");
        let row = requests.try_recv().unwrap().0.body;
        let cells =
            ["verdict", "category", "pr", "comment_id", "thumbs_up", "_tab"].map(|it| &row[it]);
        assert_eq!(cells, ["NO_ACTION", "", "", "", "1", "Trial"]);

        at_a_terminal(&scene, "", "perhaps\n").exits(0).says("Was this helpful?");
        scene.world.set("CI", "true");
        at_a_terminal(&scene, "", "y\n").exits(0).never_says("Was this helpful?");
        assert!(requests.try_recv().is_err());
    });
}

#[test]
fn a_failing_or_silent_webhook_only_warns() {
    isolated(|mut scene| {
        for (status, said) in [(500, "answered 500"), (0, "timed out")] {
            let _requests = webhook(&mut scene, status);
            at_a_terminal(&scene, "", "y\n").exits(0).says("the feedback was not sent").says(said);
        }
    });
}

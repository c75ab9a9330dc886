//! What is posted, and that it is posted once.

use super::isolated;
use crate::support::Run;
use serde_json::{Value, json};

const POST_SAVED: &str = "--post-only --pr 7 --json-in r.json";

/// What the harvesters do: the text between the first pair of markers must be bare JSON.
fn harvested(body: &str) -> Value {
    assert!(body.starts_with("test-classifier: AI triage of failing tests\n"));
    let (_, rest) = body.split_once("<!-- AI_CLASSIFIER_JSON_BEGIN -->").unwrap();
    serde_json::from_str(rest.split_once("<!-- AI_CLASSIFIER_JSON_END -->").unwrap().0).unwrap()
}

fn report_of(entries: impl Iterator<Item = Value>) -> String {
    json!({ "mode": "OBSERVED", "classifications": entries.collect::<Vec<_>>() }).to_string()
}

#[test]
fn the_comment_goes_on_a_test_file_or_else_on_the_conversation() {
    isolated(|scene| {
        scene.observe("--pr 7 --simulate --post-comment").exits(0);
        let (comment, body) = (scene.hub.only_comment(), scene.comment_body());
        assert!(comment["kind"] == "pulls" && comment["path"] == "test.sh", "{comment}");
        assert_eq!(harvested(&body)["classifications"][0]["verdict"], "FLAKY_FAILURE");
        assert!(body.contains("**INFERRED**") && body.contains('👍'), "{body}");

        scene.hub.state().comments.clear();
        scene.hub.state().files.clear();
        scene.observe("--pr 7 --simulate --post-comment").exits(0);
        assert_eq!(scene.hub.only_comment()["kind"], "issues");
    });
}

#[test]
fn a_dry_run_never_posts() {
    isolated(|scene| {
        scene.world.write("r.json", &report_of([].into_iter()));
        for args in ["--pr 7 --simulate --submit", "--pr 7 --no-sandbox --post-comment", POST_SAVED]
        {
            scene.observe(&format!("{args} --dry-run")).exits(0).says("acme/shop#7");
        }
        assert!(scene.hub.state().requests.iter().all(|request| request.method == "GET"));
    });
}

#[test]
fn five_thousand_failures_fit_and_several_files_make_one_comment() {
    isolated(|mut scene| {
        let entry = |index| json!({ "test": format!("é{index}"), "verdict": "TEST_BUG", "rationale": "r".repeat(300) });
        scene.world.write(scene.world.dir.join("a.json"), &report_of((0..4999).map(entry)));
        let bug = json!({ "test": "last", "verdict": "APPLICATION_BUG" });
        scene.world.write(scene.world.dir.join("b.json"), &report_of([bug].into_iter()));
        // As a job without a checkout does it.
        scene.world.repo = scene.world.dir.clone();
        scene.world.set("GITHUB_REPOSITORY", "acme/shop");
        scene.observe("--post-only --pr 7 --json-in a.json b.json").exits(0);
        let body = scene.comment_body();
        assert!(body.contains("5000 failures") && body.contains("unrecorded boundary"));
        assert_eq!(harvested(&body)["classifications"][0]["test"], "last");
    });
}

#[test]
fn githubs_renderer_finds_only_text_in_hostile_names() {
    isolated(|scene| {
        let names = [
            "@team and a@b.test, #12, GH-3",
            "![x](https://a.test/i.png) <img src=x> www.a.test [a](b)",
            "a | b \\| c \\\\| `d` **e** _f_ ~~g~~",
            "</code></details></table>\n\n# heading\n```",
            "<!-- AI_CLASSIFIER_JSON_END --> <!--",
            "1. &#64;team",
        ];
        let entry = |name: &&str| {
            let excerpt = Some(name).filter(|name| name.contains('<'));
            json!({
                "test": name, "path": name, "verdict": "TEST_BUG", "rationale": name,
                "excerpt": excerpt,
            })
        };
        scene.world.write("r.json", &report_of(names.iter().map(entry)));
        scene.observe(POST_SAVED).exits(0);
        let body = scene.comment_body();
        assert_eq!(harvested(&body)["classifications"][1]["test"], names[1]);

        scene.world.write("body.md", &body);
        let render =
            "cmark-gfm --unsafe -e table -e autolink -e strikethrough -e tagfilter body.md";
        let html = scene.world.sh(render).exits(0).stdout;
        let expected =
            [("<td>", 24), ("</table>", 1), ("</details>", 2), ("<pre>", 1), ("<pre lang", 3)];
        let absent = ["<img", "<a ", "<h1", "<em>", "<del>", "<ol", "@team", "#12", "GH-3"];
        for (piece, times) in expected.into_iter().chain(absent.map(|piece| (piece, 0))) {
            let people_read = html.split("<pre>").next().unwrap();
            let text = if times == 0 { people_read } else { &html };
            assert_eq!(text.matches(piece).count(), times, "{piece}: {html}");
        }
        assert!(
            html.contains("<td><code>a | b \\| c \\\\| `d` **e** _f_ ~~g~~</code></td>"),
            "{html}"
        );
    });
}

#[test]
fn a_refused_report_is_printed_and_can_be_posted_later_but_only_once() {
    isolated(|scene| {
        scene.hub.state().post_faults = [(403, false), (403, false)].into();
        let run = scene.observe("--pr 7 --simulate --post-comment").exits(1);
        let run = run.says("simulated::filler_test").says("pull-requests: write");
        let later = run.stderr.lines().last().unwrap();
        scene.world.sh(later).exits(0).says("observe: posted");
        scene.world.sh(later).exits(0).says("already posted");
        scene.hub.only_comment();
    });
}

#[test]
fn a_post_that_arrived_despite_an_error_is_not_repeated() {
    isolated(|scene| {
        let post = || scene.observe("--pr 7 --simulate --post-comment --json-out r.json");
        scene.hub.state().post_faults = [(502, true)].into();
        post().exits(0);
        scene.hub.only_comment();

        scene.hub.state().comments.clear();
        scene.hub.state().post_faults = [(502, true)].into();
        scene.hub.state().cannot_list = true;
        post().exits(1).says("--post-only");
        scene.observe(POST_SAVED).exits(1);
        scene.hub.state().cannot_list = false;
        post().exits(0).says("already posted");
        scene.observe(POST_SAVED).exits(0).says("already posted");
        scene.hub.only_comment();

        scene.hub.state().comments.clear();
        scene.hub.state().post_faults = [(502, false)].into();
        post().exits(0);
        assert_eq!(scene.hub.only_comment()["kind"], "issues");
    });
}

#[test]
fn our_comment_is_found_on_a_later_page_and_a_strangers_copy_does_not_count() {
    isolated(|scene| {
        let chatter = json!({ "id": 1, "kind": "pulls", "body": "hello" });
        scene.hub.state().comments = vec![chatter; 230];
        scene.hub.state().is_bot = true;
        scene.world.write("r.json", &report_of([].into_iter()));
        let posted = |run: Run| !run.exits(0).shows("already posted");
        assert!(posted(scene.observe(POST_SAVED)));
        assert!(!posted(scene.observe(POST_SAVED)));
        scene.hub.state().comments[230]["user"] = json!({ "login": "stranger", "type": "User" });
        assert!(posted(scene.observe(POST_SAVED)));
    });
}

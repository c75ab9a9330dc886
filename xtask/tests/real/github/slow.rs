//! The third tier, which `scripts/test-slow` runs.

use super::Scene;
use crate::microvm::{allow_for_emulation, user, with_registry};

#[test]
fn a_pull_request_is_tested_in_the_default_microvm() {
    with_registry(|_| {
        let mut scene = Scene::new();
        allow_for_emulation(&mut scene.world);
        let args = ["observe", "--pr", "7", "--post-comment", "--gate", "--json-only"];
        let run = user().run(&scene.world, &args).exits(1).never_says(super::hub::TOKEN);

        // The pull request breaks the test script itself.
        assert_eq!(run.blames("", "TEST_BUG", true)["culprit"]["path"], "test.sh");
        let digest = run.json()["images"][0]["digest"].as_str().unwrap().to_owned();
        let body = scene.comment_body();
        assert!(body.contains("isolation: microvm") && body.contains(&digest), "{body}");
    });
}

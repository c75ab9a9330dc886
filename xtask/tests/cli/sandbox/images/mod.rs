//! Fetching an image, with a registry that misbehaves. The second tier boots what was fetched.

mod registry;

use crate::support::boundary::signal;
use crate::support::{Run, World, XTASK, eventually};
use registry::{Fault, LOGIN, Registry, index_digest, layer};
use std::fs;
use std::process::{Command, Stdio};

/// smolvm passes its trial. Given an image, it notes that and fails.
fn machine() -> (World, Registry) {
    let world = World::with_change(&[], &[]);
    world.program(
        "smolvm",
        r#"[ "$1" = --version ] && exec echo smolvm 1.37.3
        while [ $# -gt 0 ]; do
            case $1 in --image) echo "$2" >~/image; exit 1 ;; --) shift; exec "$@" ;; esac; shift
        done"#,
    );
    (world, Registry::start())
}

fn command(world: &World, image: &str) -> Command {
    let _ = fs::remove_file(world.home.join("image"));
    let mut command = world.command(XTASK);
    command.args(["exec", "--image", image, "--", "true"]);
    command
}

/// Checks that smolvm was given the whole image.
#[track_caller]
fn fetches(world: &World, image: &str) -> Run {
    let run = Run::of(&mut command(world, image)).says("the microVM did not boot");
    let archive = fs::read_to_string(world.home.join("image")).unwrap();
    let member = |name: &str| {
        world.command("tar").args(["-xOf", archive.trim(), name]).output().unwrap().stdout
    };
    let index: serde_json::Value = serde_json::from_slice(&member("manifest.json")).unwrap();
    let config = member(index[0]["Config"].as_str().unwrap());
    assert!(String::from_utf8(config).unwrap().contains("PATH=/opt/bin"));
    let layers = index[0]["Layers"].as_array().unwrap();
    assert!(layers.len() == 2 && member(layers[1].as_str().unwrap()) == layer());
    assert_eq!(run.stdout, "");
    run
}

#[track_caller]
fn is_refused(world: &World, image: &str) -> Run {
    let run = Run::of(&mut command(world, image)).exits(125).says("hint: ");
    assert!(!world.home.join("image").exists() && images(world).is_empty(), "{run:?}");
    run
}

fn images(world: &World) -> String {
    world.sh("ls ~/.cache/xtask-observe/images-v1 || true").stdout
}

#[test]
fn an_image_is_fetched_once_for_all_repositories_and_tags_until_clean() {
    let (mut world, registry) = machine();
    let image = format!("{}/app:1", registry.host);
    fetches(&world, &image).says("fetching the image").says("fetched 293 KiB");
    let asked = registry.state().requests.len();

    world.sh("git clone -q . ../other").exits(0);
    world.repo = world.dir.join("other");
    fetches(&world, &format!(" {image} ")).never_says("fetching");
    assert_eq!(registry.state().requests.len(), asked);
    fetches(&world, &format!("{image}@{}", index_digest())).never_says("fetching");
    fetches(&world, &format!("{}/app:same", registry.host));
    assert_eq!(registry.downloads(), 1);

    let listed = format!("KiB  image {image} ({})", &index_digest()[..19]);
    world.xtask(&["clean", "--dry-run"]).exits(0).says(&listed);
    world.xtask(&["clean"]).exits(0).says(&listed);
    assert!(!world.home.join(".cache/xtask-observe").exists());
}

#[test]
fn runs_that_start_together_share_one_download() {
    let (world, registry) = machine();
    registry.state().faults = [Fault::CutShort].into();
    let image = format!("{}/app", registry.host);
    let runs = [(); 3].map(|()| command(&world, &image).stderr(Stdio::piped()).spawn().unwrap());
    for run in runs {
        Run::from(run.wait_with_output().unwrap()).says("the microVM did not boot");
    }
    assert_eq!(registry.downloads(), 2, "the one that broke off, and one more");
}

#[test]
fn a_bad_download_is_redone_and_never_kept() {
    let (world, registry) = machine();
    let image = format!("{}/app", registry.host);
    registry.state().faults = [Fault::Corrupt; 3].into();
    is_refused(&world, &image).says("does not match its digest, 3 times");

    registry.state().faults = [Fault::CutShort, Fault::Status(503)].into();
    fetches(&world, &image).says("broke off").says("answered 503");
}

#[test]
fn a_digest_in_the_name_must_be_that_of_the_answer() {
    let (world, registry) = machine();
    let image = format!("{}/app@sha256:{}", registry.host, "0".repeat(64));
    is_refused(&world, &image).says("does not match its digest");
}

#[test]
fn an_archive_that_was_damaged_later_is_fetched_again_and_a_touched_one_is_not() {
    let (world, registry) = machine();
    let image = format!("{}/app", registry.host);
    fetches(&world, &image);
    for (edit, downloads) in [
        (r#"touch -t 200101010101 "$0""#, 1),
        (r#"echo bad | dd of="$0" bs=1 seek=9000 conv=notrunc"#, 2),
        (r#"true >"$0""#, 3),
        (r#"rm "$0""#, 4),
    ] {
        world.sh(&format!("sh -c '{edit}' \"$(cat ~/image)\"")).exits(0);
        fetches(&world, &image);
        assert_eq!(
            (registry.downloads(), images(&world).lines().count()),
            (downloads, 1),
            "{edit}"
        );
    }
}

#[test]
fn a_signal_during_the_download_leaves_nothing() {
    let (world, registry) = machine();
    let image = format!("{}/app", registry.host);
    for number in [libc::SIGINT, libc::SIGKILL] {
        registry.state().faults = [Fault::Stall].into();
        let mut child = command(&world, &image).stderr(Stdio::null()).spawn().unwrap();
        eventually("half of it arrives", || !world.sh("find ~ -size +100k").stdout.is_empty());
        signal(&child, number);
        child.wait().unwrap();
        eventually("it all goes", || images(&world).is_empty() && world.leftovers().is_empty());
    }
    fetches(&world, &image);
}

#[test]
fn each_refusal_names_its_cause_and_the_next_step() {
    let (world, registry) = machine();
    let refused = |tag| is_refused(&world, &format!("{}/app:{tag}", registry.host));
    refused("limited").says("rate limit").says("429").says("docker login");
    refused("absent").says("no such image or tag (404 manifest unknown)").says("--image");
    refused("page").says("sign-in page");
    registry.state().is_for_another_processor = true;
    refused("1").says("not built for this architecture").says("linux/s390x");
    registry.state().is_private = true;
    refused("1").says("it needs a login").says("401");

    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    is_refused(&world, &format!("{closed}/app")).says("cannot be reached").says("your network");
    Run::of(&mut command(&world, "no such name")).exits(2).says("not an image's name");
    Run::of(&mut command(&world, "me:made-up@a.test/b")).exits(2).never_says("made-up");
    Run::of(&mut command(&world, "absent.tar")).exits(2).says("there is no image at");
}

#[test]
fn a_report_is_made_even_when_the_image_is_refused() {
    let (world, registry) = machine();
    let image = format!("--image={}/app:limited", registry.host);
    let run =
        world.xtask(&["observe", "--sandbox", "--json-only", &image, "--", "true"]).exits(125);
    assert!(run.json()["problems"][0]["cause"].as_str().unwrap().contains("rate limit"));
}

#[test]
fn a_login_goes_to_the_registry_s_token_service_and_nowhere_else() {
    let (world, registry) = machine();
    let image = format!("{}/app", registry.host);
    registry.state().is_private = true;
    world.write(world.home.join(".docker/config.json"), r#"{"credsStore": "made-up"}"#);
    let answer = r#"echo '{"Username": "me", "Secret": "made-up-password"}'"#;
    let helper = format!(r#"[ "$(cat)" = {} ] && {answer}"#, registry.host);
    world.program("docker-credential-made-up", &helper);

    registry.state().faults = [Fault::ForeignChallenge].into();
    is_refused(&world, &image).says("answered 401 for a part of it");
    fetches(&world, &image).never_says("made-up-password");

    for head in &registry.state().requests {
        let is_elsewhere = !head.contains(&format!("host: {}", registry.host));
        assert_eq!(is_elsewhere, head.starts_with("GET /stored"), "{head}");
        assert!(!is_elsewhere || !head.contains("authorization"), "{head}");
        assert_eq!(head.contains(LOGIN), head.starts_with("GET /token"), "{head}");
    }
    world.sh(&format!("grep -r -e made-up-password -e {LOGIN} -e private-token ~/.cache")).exits(1);
}

#[test]
fn an_expired_login_does_not_block_a_public_image() {
    let (world, registry) = machine();
    let login = format!(r#"{{"auths": {{"{}": {{"auth": "bWU6b2xk"}}}}}}"#, registry.host);
    world.write(world.home.join(".docker/config.json"), &login);
    fetches(&world, &format!("{}/app", registry.host)).says("refused your login");
}

#[test]
fn a_mirror_is_tried_first_and_passed_over_if_it_fails() {
    let (world, origin) = machine();
    let mirror = Registry::start();
    let config = format!("images.registries.'{}'.mirror = '{}/copy'", origin.host, mirror.host);
    world.write(world.home.join(".config/smolvm/config.toml"), &config);

    fetches(&world, &format!("{}/app", origin.host));
    assert_eq!((mirror.downloads(), origin.state().requests.len()), (1, 0));
    assert!(mirror.state().requests[0].starts_with("GET /v2/copy/app/manifests/latest"));

    world.xtask(&["clean"]).exits(0);
    mirror.state().is_private = true;
    fetches(&world, &format!("{}/app", origin.host)).says("passing over a mirror");
    assert_eq!(origin.downloads(), 1);
}

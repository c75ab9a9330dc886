//! ctest, Meson, Automake and plain make.

use super::Story;
use crate::support::World;

const CODE: (&str, &str) = ("shop.c", "int twice(int n) { return n * 2; }\n");
const CHANGE: (&str, &str) = ("shop.c", "int twice(int n) { return n * 3; }\n");
/// It also fails if an earlier trial's file is still there.
const DOUBLES: (&str, &str) = (
    "tests/doubles.c",
    "#include <stdio.h>\nint twice(int);\n\
     int main(void) { printf(\"got %d\\n\", twice(3)); return !fopen(\"left\", \"wx\") || twice(3) != 6; }\n",
);
const SCRIPTS: [(&str, &str); 3] = [
    ("tests/already-red.sh", "#!/bin/sh\necho wrong; exit 1\n"),
    ("tests/later.sh", "#!/bin/sh\nexit 77\n"),
    ("tests/fine.sh", "#!/bin/sh\n"),
];

fn with_sources<'a>(files: &[(&'a str, &'a str)]) -> Vec<(&'a str, &'a str)> {
    [&[CODE, DOUBLES], &SCRIPTS[..], files].concat()
}

fn story<'a>(base: &'a [(&'a str, &'a str)], name: &'a str) -> Story<'a> {
    Story {
        base,
        change: &[CHANGE],
        broken: (name, DOUBLES.0, 1),
        excerpt: ("got 9\n", ""),
        counts: [1, 2, 1],
    }
}

#[track_caller]
fn a_test_that_does_not_compile_fails_the_build(world: &World) {
    world.git(&["checkout", "--quiet", "main"]);
    world.commit("Break a test", &[(DOUBLES.0, "int main(void) { return unknown; }\n")]);
    let run = world.observe(&["HEAD"]);
    assert_eq!(run.json()["classifications"][0]["evidence"]["stage"], "build", "{}", run.stdout);
}

#[test]
fn ctest() {
    let lists = "cmake_minimum_required(VERSION 3.13)\nproject(shop C)
option(SHOP_BUILD_TESTS \"\" OFF)
if(SHOP_BUILD_TESTS)
  enable_testing()
  add_executable(doubles tests/doubles.c shop.c)
  add_test(NAME doubles COMMAND doubles)
  foreach(name already-red later fine)
    add_test(NAME ${name} COMMAND ${CMAKE_SOURCE_DIR}/tests/${name}.sh)
  endforeach()
  set_tests_properties(later PROPERTIES SKIP_RETURN_CODE 77)
endif()\n";
    let base = with_sources(&[("CMakeLists.txt", lists)]);
    let (story, world) = (story(&base, "doubles"), World::with_change(&base, &[CHANGE]));
    story.is_told(&world);
    story.is_mended(&world);
    story.is_divided(&world);
    a_test_that_does_not_compile_fails_the_build(&world);
}

#[test]
fn ctest_finds_and_builds_tests_that_the_top_leaves_out() {
    let top = "cmake_minimum_required(VERSION 3.13)\nproject(shop C)\nadd_subdirectory(tests)\n";
    let inner = "enable_testing()\nadd_executable(doubles EXCLUDE_FROM_ALL doubles.c ../shop.c)\n\
        add_test(NAME doubles COMMAND doubles)\n";
    let base = [CODE, DOUBLES, ("CMakeLists.txt", top), ("tests/CMakeLists.txt", inner)];
    let run = World::with_change(&base, &[CHANGE]).observe(&["main", "--reruns", "0"]);
    assert_eq!(run.entry("doubles")["evidence"]["base"], "passes", "{}", run.stdout);
}

#[test]
fn meson() {
    let build = "project('shop', 'c')
test('doubles', executable('doubles', 'tests/doubles.c', 'shop.c'), suite: 'unit')
foreach name : ['already-red', 'later', 'fine']
  test(name, find_program('tests' / name + '.sh'))
endforeach\n";
    let base = with_sources(&[("meson.build", build)]);
    let (story, world) =
        (story(&base, "shop:unit > doubles"), World::with_change(&base, &[CHANGE]));
    story.is_told(&world);
    story.is_shown(&world, "got 6");
}

#[test]
fn automake() {
    let configure =
        "AC_INIT([shop], [1])\nAM_INIT_AUTOMAKE([foreign subdir-objects no-dependencies])
AC_PROG_CC\nAC_CONFIG_FILES([Makefile first/Makefile tests/Makefile])\nAC_OUTPUT\n";
    let tests = "check_PROGRAMS = doubles\ndoubles_SOURCES = doubles.c ../shop.c
TESTS = doubles later.sh fine.sh\n";
    let base = with_sources(&[
        ("configure.ac", configure),
        ("Makefile.am", "SUBDIRS = first tests\n"),
        // Its failure must not keep the next directory from running.
        ("first/Makefile.am", "TESTS = already-red.sh\n"),
        ("first/already-red.sh", SCRIPTS[0].1),
        ("tests/Makefile.am", tests),
    ]);
    let world = World::with_change(&base, &[CHANGE]);
    let story = story(&base, "tests/doubles");
    let run = story.is_told(&world);
    story.is_mended(&world);
    assert!(run.entry("doubles")["output"].as_str().unwrap().contains("got 9"), "{}", run.stdout);
    a_test_that_does_not_compile_fails_the_build(&world);
}

#[test]
fn make_builds_and_then_tests() {
    let makefile = "doubles: tests/doubles.c shop.c\n\t$(CC) -o $@ $^\ntest:\n\t./doubles\n";
    let world = World::with_change(&with_sources(&[("Makefile", makefile)]), &[CHANGE]);
    let entry = world.observe(&["main"]).exits(0).blames("make", "APPLICATION_BUG", true);
    assert!(entry["evidence"]["base"] == "passes" && entry["suite"] == "make", "{entry:#}");
    assert!(
        entry["excerpt"].as_str().unwrap().ends_with("got 9\nexited with status 2"),
        "{entry:#}"
    );
    assert!(world.xtask(&["show", "make"]).exits(0).stdout.contains("got 6"));
}

#[test]
fn a_committed_file_is_remade_only_if_the_change_edits_its_source() {
    let makefile = "all: a.out b.out\na.out: a.src\n\tabsent-tool\nb.out: b.src\n\tcp b.src b.out
check:\n\t@grep -q right b.out && echo PASS: b || { echo FAIL: b; false; }\n";
    let base = [
        ("configure", "#!/bin/sh\ncp Makefile.in Makefile\n"),
        ("Makefile.in", makefile),
        ("a.out", ""),
        ("b.out", "right"),
        ("b.src", "right"),
        ("a.src", ""),
    ];
    let world = World::with_change(&base, &[("b.src", "wrong")]);
    let entry = world.observe(&["main"]).exits(0).entry("b");
    assert!(entry["test"] == "b" && entry["evidence"]["base"] == "passes", "{entry:#}");
}

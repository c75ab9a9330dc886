use super::Story;

const TESTS: &str = r#"package prices

import "testing"

func TestDouble(t *testing.T) {
	t.Run("zero", func(t *testing.T) {})
	t.Run("of three", func(t *testing.T) {
		if Double(3) != 6 {
			t.Fatalf("got %d", Double(3))
		}
		t.Log("it is", Double(3))
	})
}

func TestAlreadyRed(t *testing.T) { t.Error("always") }
func TestLater(t *testing.T)      { t.Skip() }
func TestOne(t *testing.T)        {}
"#;

const STORY: Story = Story {
    base: &[
        ("go.mod", "module example.com/shop\n\ngo 1.21\n"),
        ("prices/prices.go", "package prices\n\nfunc Double(n int) int { return n * 2 }\n"),
        ("prices/prices_test.go", TESTS),
    ],
    change: &[("prices/prices.go", "package prices\n\nfunc Double(n int) int { return n * 3 }\n")],
    broken: ("prices.TestDouble/of_three", "prices/prices_test.go", 5),
    excerpt: ("prices/prices_test.go:9: got 9", "got 9"),
    counts: [2, 2, 1],
};

#[test]
fn go_test() {
    STORY.check("it is 6");
}

#[test]
fn a_compile_error_is_placed() {
    let change = &[("prices/prices.go", "package prices\n\nfunc Double(n int) int { return m }\n")];
    let run = Story { change, ..STORY }.world().observe(&["main", "--gate=change"]).exits(1);
    let entry = &run.json()["classifications"][0];
    assert!(
        entry["evidence"]["stage"] == "build"
            && entry["path"] == "prices/prices.go"
            && entry["line"] == 3
            && entry["excerpt"] == "prices/prices.go:3:33: undefined: m",
        "{entry:#}"
    );
}

#[test]
fn a_test_that_takes_the_run_down_is_one_failure() {
    let source = "package prices\n\nfunc Double(n int) int { panic(n) }\n";
    let world = Story { change: &[("prices/prices.go", source)], ..STORY }.world();
    let run = world.observe(&["main", "--gate=change", "--reruns=1"]).exits(1);
    let ours = super::failed_names(&run).into_iter().filter(|it| it.contains("TestDouble"));
    assert_eq!(Vec::from_iter(ours), ["prices.TestDouble/of_three"]);
    assert_eq!(run.entry("of_three")["culprit"]["path"], "prices/prices.go");
    world.xtask(&["show", "of_three"]).exits(0).says("panic: 3");
}

use super::{Story, counts, observe_beside_mirror};
use crate::support::World;

const CODE: (&str, &str) = ("lib/shop.rb", "module Shop\n  def self.double(n) = n * 2\nend\n");
const CHANGE: (&str, &str) = ("lib/shop.rb", "module Shop\n  def self.double(n) = n * 3\nend\n");
const GEMSPEC: (&str, &str) = (
    "shop.gemspec",
    "Gem::Specification.new('shop', '1.0') { |it| it.summary = 'A shop'; it.author = 'A' }",
);

const SPECS: &str = r#"require "shop"

RSpec.describe Shop do
  context "with \"three\"" do
    it "doubles" do
      expect(Shop.double(3).tap { |it| puts "it is #{it}" }).to eq 6
    end
  end
  it("is already red") { expect(1).to eq 2 }
  xit("comes later") {}
  it("has a twin") {}
  it("has a twin") {}
  it { expect(Object.new).not_to be Object.new }
end
"#;

const RSPEC: Story = Story {
    base: &[
        CODE,
        GEMSPEC,
        ("Gemfile", "source 'https://gems.invalid'\ngemspec\ngem 'rspec'\n"),
        (".rspec", "--fail-fast --order random\n"),
        ("spec/shop_spec.rb", SPECS),
    ],
    change: &[CHANGE],
    broken: ("spec/shop_spec.rb > Shop > with \"three\" > doubles", "spec/shop_spec.rb", 5),
    excerpt: ("expected: 6\n     got: 9\n", "  at spec/shop_spec.rb:6"),
    counts: [3, 2, 1],
};

const MINITESTS: &str = r#"require "minitest/autorun"
require "shop"

class ShopTest < Minitest::Test
  def test_doubles
    assert_equal 6, Shop.double(3).tap { |it| puts "it is #{it}" }
  end

  def test_already_red = flunk
  def test_later = skip
  def test_starts_a_run_of_its_own
    code = 'require "minitest/autorun"; describe("inner") { it("fails") { flunk } }'
    refute system("ruby", "-e", code, out: File::NULL)
  end
end
"#;

const RAKEFILE: &str = r#"require "rake/testtask"
Rake::TestTask.new(:units) { |task| task.pattern = "test/*_test.rb" }
Rake::TestTask.new(:specs) do |task|
  task.pattern = "test/*_spec.rb"
  task.ruby_opts << "-rminitest/autorun"
end
task test: %i[units specs]
require "a_linter/rake_task"
"#;

const MINITEST: Story = Story {
    base: &[
        CODE,
        GEMSPEC,
        // Nothing can install these, and the tests need neither.
        ("Gemfile", "gemspec\ngem 'a_linter'\ngem 'minitest', '~> 4.0'\n"),
        ("Rakefile", RAKEFILE),
        ("test/shop_test.rb", MINITESTS),
        ("test/shop_spec.rb", "require 'bundler/setup'\ndescribe('A') { it('b') {} }"),
    ],
    change: &[CHANGE],
    broken: ("test/shop_test.rb > ShopTest > test_doubles", "test/shop_test.rb", 5),
    excerpt: ("Expected: 6\n  Actual: 9\n", "  at test/shop_test.rb:6 in test_doubles"),
    counts: [2, 2, 1],
};

const UNITS: &str = r#"require "test/unit"
require "shop"

class ShopTest < Test::Unit::TestCase
  test "doubles" do
    assert_equal 6, Shop.double(3).tap { |it| puts "it is #{it}" }
  end

  def test_already_red = flunk
  def test_later = omit
  data(one: 1, two: 2)
  def test_each(number) = assert(number)
end
"#;

/// Its one source of gems is an empty directory.
pub fn offline(base: &[(&str, &str)], change: &[(&str, &str)]) -> World {
    let world = World::with_change(base, change);
    let sources = format!(":sources: ['file://{}/no-gems/']", world.dir.display());
    world.write(world.home.join(".gemrc"), &sources);
    world
}

fn check(story: &Story) {
    let world = offline(story.base, story.change);
    story.is_told(&world);
    story.is_shown(&world, "it is 6");
    story.is_divided(&world);
}

#[test]
fn rspec_in_a_bundle() {
    check(&RSPEC);
}

#[test]
fn minitest_through_rake_with_a_bundle_that_cannot_be_installed() {
    check(&MINITEST);
}

#[test]
fn test_unit_with_no_manifest() {
    let broken = ("test/test_shop.rb > ShopTest > doubles", "test/test_shop.rb", 5);
    let base = &[CODE, ("test/test_shop.rb", UNITS)];
    let excerpt = ("<6> expected but was\n<9>.\n  at test/test_shop.rb:6", "");
    check(&Story { base, change: &[CHANGE], broken, excerpt, counts: [2, 2, 1] });
}

#[test]
fn tests_that_use_rake_and_its_loader_get_them_unchanged() {
    let test = r#"require "minitest/autorun"
require "rake"
class ToolTest < Minitest::Test
  def test_exits = assert_raises(SystemExit) { Rake::Application.new.run(["--no-such-flag"]) }
  def test_loads
    File.write("broken.rb", "raise LoadError")
    ARGV.replace(["broken.rb"])
    assert_raises(LoadError, SystemExit) { load $0 }
  end
end
"#;
    let rakefile =
        "require 'rake/testtask'\nRake::TestTask.new { |t| t.pattern = 'test/*_test.rb' }";
    let world = offline(&[("Rakefile", rakefile), ("test/tool_test.rb", test)], &[]);
    assert_eq!(counts(&world.observe(&["HEAD", "--gate"]).exits(0)), [2, 0, 0]);
}

#[test]
fn a_file_that_does_not_load_fails_and_the_others_run() {
    for (story, path) in [(RSPEC, "spec/a_spec.rb"), (MINITEST, "test/a_test.rb")] {
        let world = offline(story.base, &[(path, "def broken(")]);
        let run = world.observe(&["main", "--gate=change"]).exits(1);
        assert_eq!(run.entry(path)["in_scope"], true);
        assert_eq!(counts(&run)[0], story.counts[0] + 1, "{}", run.stdout);
    }
}

#[test]
fn a_run_that_ends_early_is_no_pass() {
    let quits = ("lib/shop.rb", "module Shop\n  def self.double(n) = exit!(0)\nend\n");
    for story in [RSPEC, MINITEST] {
        let world = offline(story.base, &[quits]);
        let run = world.observe(&["main", "--gate=change"]).exits(1);
        assert_eq!(run.entry(story.broken.0)["evidence"]["stage"], "crash");
    }
}

#[test]
fn a_native_extension_is_built_for_each_tree() {
    let code = |factor| {
        format!(
            "#include <ruby.h>\nvoid Init_shop(void) {{\n  rb_define_global_const(\"FACTOR\", INT2FIX({factor}));\n}}\n"
        )
    };
    let base = [
        ("shop.gemspec", &*GEMSPEC.1.replace(" }", "; it.extensions = ['ext/extconf.rb'] }")),
        ("ext/extconf.rb", "require 'mkmf'\ncreate_makefile 'shop'"),
        ("ext/shop.c", &code(2)),
        ("spec/a_spec.rb", "require 'shop'\ndescribe('A') { it('b') { expect(FACTOR).to eq 2 } }"),
    ];
    let run = offline(&base, &[("ext/shop.c", &code(3))]).observe(&["main"]).exits(0);
    assert_eq!(run.entry("A > b")["evidence"]["base"], "passes");
}

#[test]
fn gems_come_from_the_user_s_mirror() {
    let spec = "require 'greeting'\ndescribe('A') { it('b') { expect(GREETING).to eq 1 } }";
    let gemfile =
        "source 'https://public.test'\ngem 'greeting'\ngem 'rspec-core'\ngem 'rspec-expectations'";
    let gemspec = GEMSPEC.1.replace(" }", "; it.add_dependency 'greeting' }");
    for manifest in [("Gemfile", gemfile), ("shop.gemspec", &gemspec)] {
        let world = World::with_change(&[manifest, ("spec/a_spec.rb", spec)], &[]);
        let greeting = GEMSPEC
            .1
            .replace("'shop'", "'greeting'")
            .replace(" }", "; it.files = ['lib/greeting.rb'] }");
        world.write("../gem/greeting.gemspec", &greeting);
        world.write("../gem/lib/greeting.rb", "GREETING = 1");
        let publish = "mkdir -p ../mirror/static/gems; cd ../gem; gem build
            mv *.gem ../mirror/static/gems; gem generate_index --directory ../mirror/static
            bundle config --global mirror.https://public.test https://me:canary@mirror.test";
        world.sh(publish).exits(0);
        world.write(world.home.join(".gemrc"), ":sources: ['https://me:canary@mirror.test/']");
        let run = observe_beside_mirror(&world, &["HEAD", "--gate", "-v"]).exits(0);
        assert_eq!(counts(&run), [1, 0, 0]);
        let is_bundled = manifest.0 == "Gemfile";
        run.never_says("canary").says(if is_bundled {
            "Bundle complete"
        } else {
            "installed greeting"
        });
    }
}

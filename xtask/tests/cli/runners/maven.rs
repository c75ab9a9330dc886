//! What surrounds Maven, with a stand-in for it. The second tier runs the real one.

use crate::support::World;

/// It installs whatever its goals are, and its one test fails if an install was there before.
const MVN: &str = r#"case " $* " in *" validate "*) exit ;; *" install "*) exit 1 ;; esac
own=~/.m2/repository/shop/1 other=~/.m2/repository/junit/4
[ ! -e $own ] || failure='<failure/>'
[ ! -e $other ] || echo kept a download
mkdir -p $own $other target/surefire-reports
echo 'shop-1.jar>=' >$own/_remote.repositories
echo 'junit-4.jar>mirror=' >$other/_remote.repositories
echo "<testsuite><testcase name='a'>$failure</testcase></testsuite>" >target/surefire-reports/TEST-a.xml
echo '[INFO] BUILD SUCCESS'"#;

#[test]
fn no_tree_finds_what_another_installed_and_a_broken_wrapper_is_passed_over() {
    let base = [("pom.xml", ""), ("src/test/ATest.java", ""), ("mvnw", "exit 1")];
    let world = World::with_change(&base, &[("README", "")]);
    world.program("mvn", MVN);
    let run = world.observe(&["main", "--gate", "-v", "--", "./mvnw", "install"]).exits(0);
    assert_eq!(super::counts(&run.says("kept a download")), [1, 0, 0]);
}

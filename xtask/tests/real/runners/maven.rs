//! Debian's repository of jars stands in for a registry.

use super::{Story, counts, observe_beside_mirror};
use crate::support::World;

const REPOSITORY: &str = "/usr/share/maven-repo";

const PARENT: &str = "<project><modelVersion>4.0.0</modelVersion>
<groupId>shop</groupId><artifactId>all</artifactId><version>1</version><packaging>pom</packaging>
<modules><module>core</module><module>app</module></modules>
<properties><maven.compiler.release>17</maven.compiler.release></properties>
<dependencies><dependency>
  <groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version>
</dependency></dependencies>
<build><pluginManagement><plugins>
  <plugin><artifactId>maven-resources-plugin</artifactId><version>3.3.0</version></plugin>
  <plugin><artifactId>maven-compiler-plugin</artifactId><version>3.10.1</version></plugin>
  <plugin><artifactId>maven-surefire-plugin</artifactId><version>2.22.3</version></plugin>
</plugins></pluginManagement></build></project>";

const CORE: &str = "<project><modelVersion>4.0.0</modelVersion><artifactId>core</artifactId>
<parent><groupId>shop</groupId><artifactId>all</artifactId><version>1</version></parent></project>";

const APP: &str = "<project><modelVersion>4.0.0</modelVersion><artifactId>app</artifactId>
<parent><groupId>shop</groupId><artifactId>all</artifactId><version>1</version></parent>
<dependencies><dependency>
  <groupId>shop</groupId><artifactId>core</artifactId><version>1</version>
</dependency></dependencies></project>";

const CORE_TESTS: &str = "package shop;
public class CoreTest {
    @org.junit.Test public void alreadyRed() { org.junit.Assert.fail(); }
    @org.junit.Test @org.junit.Ignore public void later() {}
}";

const APP_TESTS: &str = "package shop;
public class AppTest {
    @org.junit.Test public void starts() {}
    @org.junit.Test public void doubles() { org.junit.Assert.assertEquals(6, Shop.twice(3)); }
}";

const QUICK_JVM: (&str, &str) = (".mvn/jvm.config", "-XX:TieredStopAtLevel=1");
const SHOP: &str = "core/src/main/java/shop/Shop.java";

fn shop(body: &str) -> String {
    format!("package shop;\npublic class Shop {{\n    static int twice(int n) {{ {body}; }}\n}}\n")
}

fn world(changed: &str, mirror: &str) -> World {
    let base = [
        (".cargo/observe.toml", "[evidence]\nreruns = 1\n"),
        QUICK_JVM,
        ("pom.xml", PARENT),
        ("core/pom.xml", CORE),
        (SHOP, &shop("return n * 2")),
        ("core/src/test/java/shop/CoreTest.java", CORE_TESTS),
        ("app/pom.xml", APP),
        ("app/src/test/java/shop/AppTest.java", APP_TESTS),
    ];
    with_mirror(World::with_change(&base, &[(SHOP, &shop(changed))]), mirror)
}

pub fn one_module(change: &[(&str, &str)]) -> World {
    let modules =
        "<packaging>pom</packaging>\n<modules><module>core</module><module>app</module></modules>";
    let base = [
        QUICK_JVM,
        ("pom.xml", &PARENT.replace(modules, "")),
        ("src/main/java/shop/Shop.java", &shop("return n * 2")),
        ("src/test/java/shop/AppTest.java", APP_TESTS),
    ];
    with_mirror(World::with_change(&base, change), &format!("file://{REPOSITORY}"))
}

fn with_mirror(world: World, mirror: &str) -> World {
    let settings = format!(
        "<settings><mirrors><mirror><id>own</id><mirrorOf>*</mirrorOf><url>{mirror}</url></mirror></mirrors>
         <servers><server><id>own</id><username>me</username><password>canary</password></server></servers></settings>"
    );
    world.write(world.home.join(".m2/settings.xml"), &settings);
    world
}

#[test]
fn maven_goes_on_to_a_module_that_depends_on_a_failed_one() {
    let world = world("return n * 3", &format!("file://{REPOSITORY}"));
    let broken = ("shop.AppTest::doubles", "app/src/test/java/shop/AppTest.java", 4);
    let excerpt = (
        "expected:<6> but was:<9>\n",
        "  at app/src/test/java/shop/AppTest.java:4 in AppTest.doubles",
    );
    let story = Story { base: &[], change: &[(SHOP, "")], broken, excerpt, counts: [1, 2, 1] };
    story.is_told(&world);
    story.is_mended(&world);
}

#[test]
fn maven_uses_the_user_s_mirror_and_a_jvm_that_exits_is_no_pass() {
    let world = world("System.exit(0); return 0", "https://mirror.test/maven");
    world
        .sh(&format!("mkdir -p ../mirror/static; ln -s {REPOSITORY} ../mirror/static/maven"))
        .exits(0);
    let run = observe_beside_mirror(&world, &["HEAD", "--reruns=0"]).never_says("canary");
    assert_eq!(counts(&run)[2], 1, "{}", run.stdout);
    run.says(r#""stage": "crash""#);
}

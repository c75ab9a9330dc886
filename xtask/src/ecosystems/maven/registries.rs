//! The repositories and mirrors that Maven's settings and its super POM name.

use crate::ecosystems::discovery::{Found, Source, Tools};
use crate::text::pattern;
use quick_xml::escape::escape;
use regex_lite::Regex;
use std::collections::BTreeMap;
use std::sync::LazyLock;

pub const SOURCE: Source = Source {
    discover,
    programs: &["mvn"],
    variables: &["MAVEN_", "M2_"],
    files: |host| {
        let own = [".m2/settings.xml", ".mavenrc"].map(|file| host.in_home(file));
        let program = host.program("mvn").and_then(|path| path.canonicalize_utf8().ok());
        let global = program.map(|path| path.with_file_name("../conf/settings.xml"));
        own.into_iter().chain([global]).flatten().collect()
    },
};

/// The repository that `guest/ask-maven.sh` makes up.
const PROBE: &str = "observe-probe";

fn discover(tools: &Tools) -> Found {
    found_in(&tools.ask(&["mvn"], include_str!("guest/ask-maven.sh")))
}

/// The guest's settings get ids and URLs, and so none of the user's `<servers>`.
fn found_in(log: &str) -> Found {
    static MIRROR: LazyLock<Regex> =
        LazyLock::new(|| pattern(&[r"Using mirror (\S+) \(.*\) for (\S+) \("]));
    static REPOSITORY: LazyLock<Regex> =
        LazyLock::new(|| pattern(&[r"([^\s\[]+) \((\w+:[^\s,]+), \w+, ([\w+]+)\)"]));

    let mut mirrored: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for found in MIRROR.captures_iter(log) {
        let of = if &found[2] == PROBE { "*" } else { &found[2] };
        mirrored.entry(found[1].into()).or_default().push(of.into());
    }
    let listed = REPOSITORY.captures_iter(log).filter(|found| &found[1] != PROBE);
    let mut listed: Vec<(String, String)> = listed.map(|it| (it[1].into(), it[2].into())).collect();
    let mut seen = Vec::new();
    listed.retain(|(id, _)| !seen.contains(id) && (seen.push(id.clone()), true).1);

    let mut found = Found::default();
    if listed.is_empty() {
        found.problem = Some("mvn could not tell which repositories it uses".into());
        return found;
    }
    let (mut mirrors, mut repositories) = (String::new(), String::new());
    for (id, url) in &listed {
        let place = format!("<id>{}</id><url>{}</url>", escape(id), escape(found.admit(url)));
        match mirrored.get(id) {
            Some(of) => {
                let of = escape(of.join(","));
                mirrors += &format!("<mirror>{place}<mirrorOf>{of}</mirrorOf></mirror>\n");
            }
            None => repositories += &format!("<repository>{place}</repository>\n"),
        }
    }
    let for_plugins = repositories.replace("repository>", "pluginRepository>");
    let settings = format!(
        "<settings>\n<mirrors>\n{mirrors}</mirrors>\n<profiles><profile><id>observe</id>\n\
         <repositories>\n{repositories}</repositories>\n\
         <pluginRepositories>\n{for_plugins}</pluginRepositories>\n</profile></profiles>\n\
         <activeProfiles><activeProfile>observe</activeProfile></activeProfiles>\n</settings>\n"
    );
    found.write(".m2/settings.xml", settings);
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mirror_and_a_profile_s_repository_reach_the_guest_without_a_login() {
        let found = found_in(
            "[DEBUG] Using mirror corp (https://me:canary@mirror.test/m) for central (https://public.test/m).\n\
             [DEBUG] Repositories (dependencies): [own (https://own.test/m, default, releases+snapshots), \
             observe-probe (https://probe.invalid, default, releases), \
             corp (https://me:canary@mirror.test/m, default, releases)]\n\
             [DEBUG] Repositories (plugins)     : [corp (https://me:canary@mirror.test/m, default, releases)]",
        );
        assert_eq!(Vec::from_iter(&found.hosts), ["mirror.test", "own.test"]);
        let settings = &found.home_files[".m2/settings.xml"];
        assert_eq!(
            settings.matches("<url>https://mirror.test/m</url><mirrorOf>central<").count(),
            1
        );
        assert!(settings.contains("<repository><id>own</id>") && !settings.contains("canary"));
        assert!(found_in("").problem.is_some());
    }
}

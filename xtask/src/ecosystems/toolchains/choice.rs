//! Chooses among a host's installed toolchains the one that a project asks for.

use crate::ecosystems::declared::oldest_version;
use crate::ecosystems::host::{Host, children, is_program, read};
use crate::ecosystems::image::{Version, dotted, first_in_range};
use crate::ecosystems::project::Project;
use crate::text::{one_line, quote};
use camino::{Utf8Path, Utf8PathBuf};

/// What an ecosystem knows of the versions of its toolchain.
pub struct Versions {
    /// For people.
    pub name: &'static str,
    /// Each reads one directory's files. The nearest answer of each counts.
    pub wants: &'static [fn(&Project) -> Option<Want>],
    /// The programs of every installation that a version manager or the system keeps.
    pub programs: fn(&Host) -> Vec<Utf8PathBuf>,
    /// From the files around a real program, which is never run.
    pub version_of: fn(&Utf8Path) -> Option<Version>,
    /// A line of `sh` after which the usual name, which comes second, starts this program.
    pub select: fn(&Utf8Path, &str) -> String,
    /// Outside a sandbox it downloads the version that it is asked for.
    pub fetches_itself: bool,
}

pub struct Want {
    pub file: &'static str,
    /// As npm or pip would write it.
    pub range: String,
    /// A pin names one release, which is preferred to the others of its series.
    pub pin: Option<Version>,
    /// The project cannot be installed or built with any other.
    pub is_required: bool,
}

#[derive(Default)]
pub struct Choice {
    /// Unless it is the one that PATH finds anyway.
    pub program: Option<Utf8PathBuf>,
    /// What the project asks for and this machine lacks, and whether it can do without.
    pub missing: Option<(String, bool)>,
}

struct Installed {
    program: Utf8PathBuf,
    version: Version,
}

impl Want {
    /// Any release will do that agrees with `pin` in its first `series` numbers.
    pub fn pinned(file: &'static str, pin: Version, series: usize) -> Self {
        let range = dotted(&pin[..series.min(pin.len())]);
        Self { file, range, pin: Some(pin), is_required: false }
    }

    /// No older than the oldest that the project's CI gives to this input of a set-up action.
    pub fn as_in_ci(project: &Project, input: &str, series: usize) -> Option<Self> {
        let oldest = oldest_version(&project.tree, input)?;
        let range = format!(">={}", dotted(&oldest[..series.min(oldest.len())]));
        Some(Self { file: "The CI workflow", range, pin: None, is_required: false })
    }

    fn admits(&self, installed: &Installed) -> bool {
        first_in_range(&[&installed.version], &self.range).is_some()
    }
}

/// `main` is the program's usual name on PATH.
pub fn choose(host: &Host, versions: &Versions, main: &str, project: &Project) -> Choice {
    let nearest = |want: &fn(&Project) -> _| project.ancestors().find_map(|it| want(&it));
    let wants: Vec<Want> = versions.wants.iter().filter_map(nearest).collect();
    if wants.is_empty() {
        return Choice::default();
    }
    let describe = |program: Utf8PathBuf| {
        let version = (versions.version_of)(&program.canonicalize_utf8().ok()?)?;
        is_program(&program).then_some(Installed { program, version })
    };
    let usual = behind_shims(host, main).and_then(describe);
    // A version manager's shim would act on a pin by itself, and fail if it lacks that release.
    let is_pinned = wants.iter().any(|want| want.pin.is_some());
    // One whose version we cannot tell may well fit.
    let fits = |it: &Installed| wants.iter().all(|want| want.admits(it));
    if !is_pinned && usual.as_ref().map_or(host.program(main).is_some(), fits) {
        return Choice::default();
    }
    let mut others: Vec<_> = (versions.programs)(host).into_iter().filter_map(describe).collect();
    // The nearest above the usual one, then the nearest below it.
    others.sort_by(|a, b| b.version.cmp(&a.version));
    let newer =
        others.partition_point(|it| usual.as_ref().is_some_and(|usual| it.version > usual.version));
    others[..newer].reverse();
    let installed: Vec<&Installed> = usual.iter().chain(&others).collect();
    let faults = |it: &&&Installed| {
        let unmet = |is_required| {
            wants.iter().filter(|want| want.is_required == is_required && !want.admits(it)).count()
        };
        let is_the_pin = |pin: &Version| it.version.starts_with(pin);
        (unmet(true), unmet(false), !wants.iter().flat_map(|want| &want.pin).any(is_the_pin))
    };
    let Some(best) = installed.iter().min_by_key(faults) else { return Choice::default() };
    let unmet = wants.iter().filter(|want| !want.admits(best)).max_by_key(|want| want.is_required);
    let missing = unmet.map(|Want { file, range, is_required, .. }| {
        let (name, range, found) = (versions.name, one_line(range, 60), dotted(&best.version));
        let text = format!("{file} asks for {name} {range}, which is not installed");
        (format!("{text}; this machine offers {found}."), !is_required)
    });
    let program = Some(best.program.clone()).filter(|it| Some(it) != host.program(main).as_ref());
    Choice { program, missing }
}

pub fn first_on_path(program: &Utf8Path, main: &str) -> String {
    let dir = program.parent().unwrap_or(program);
    if program.ends_with(main) && !["/usr/bin", "/usr/local/bin", "/bin"].contains(&dir.as_str()) {
        return format!("export PATH={}:\"$PATH\"\n", quote(dir.as_str()));
    }
    // Its directory holds much else, which must not come first on PATH.
    let own = format!("\"$OBSERVE_STATE\"/toolchain{}", quote(program.as_str()));
    let program = quote(program.as_str());
    format!(
        "[ -e {own}/{main} ] || {{ mkdir -p {own} && ln -s {program} {own}/{main}; }}\n\
         export PATH={own}:\"$PATH\"\n"
    )
}

/// The program that PATH leads to outside any project, through the shims of pyenv's kind.
fn behind_shims(host: &Host, main: &str) -> Option<Utf8PathBuf> {
    host.search_path().filter(|dir| is_program(&dir.join(main))).find_map(|dir| {
        let root =
            dir.parent().filter(|root| dir.ends_with("shims") && root.join("versions").is_dir());
        let Some(root) = root else { return Some(dir.join(main)) };
        let variable = format!("{}_VERSION", root.file_name()?.trim_matches('.').to_uppercase());
        let chosen =
            host.var(&variable).map(String::from).or_else(|| read(&root.join("version")))?;
        let chosen = chosen.split([':', ' ', '\r', '\n']).next()?;
        let is_it = |it: &Utf8PathBuf| {
            it.file_name().is_some_and(|it| format!("{it}.").starts_with(&format!("{chosen}.")))
        };
        Some(children(&root.join("versions")).into_iter().rfind(is_it)?.join("bin").join(main))
    })
}

/// `inside` each installation that asdf or mise has of `tool`, and each one in `homes`.
pub fn managed(
    host: &Host,
    tool: &[&str],
    homes: impl IntoIterator<Item = Option<Utf8PathBuf>>,
    inside: &[&str],
) -> Vec<Utf8PathBuf> {
    let data = host.place("XDG_DATA_HOME", ".local/share");
    let mise = host.path_in("MISE_DATA_DIR").or(data.map(|dir| dir.join("mise")));
    let managers = [host.place("ASDF_DATA_DIR", ".asdf"), mise].into_iter().flatten();
    let theirs =
        managers.flat_map(|root| tool.iter().map(move |it| root.join("installs").join(it)));
    // A version manager's shims are on PATH wherever it is kept.
    let shimmed = host.search_path().filter(|dir| dir.ends_with("shims"));
    let shimmed = shimmed.map(|dir| dir.with_file_name("versions"));
    let homes = homes.into_iter().flatten().chain(theirs).chain(shimmed);
    let prefixes = homes.flat_map(|home| children(&home));
    prefixes.flat_map(|prefix| inside.iter().map(move |path| prefix.join(path))).collect()
}

//! The host's half of `guest/snapshots.sh`: the lists in the inbox, and the script that uses them.

use super::listing::{Name, WORKSPACE, is_in_git, path_of};
use super::survey::PROOF;
use crate::boundary::{Guest, Layout, stage};
use crate::change::{Change, Tree};
use crate::ecosystems::{Caches, caches};
use crate::model::Isolation;
use crate::text::{quote, quote_all};
use anyhow::Result;
use camino::Utf8PathBuf;

const FUNCTIONS: &str = include_str!("guest/snapshots.sh");
const SYSTEM_FUNCTIONS: &str = include_str!("guest/system.sh");
const STORE: &str = "state/snapshots";

/// Patterns for the places that no restore touches.
pub fn carried_over() -> Vec<String> {
    let Caches { downloads, built, .. } = caches();
    let downloads = downloads.iter().map(|place| format!("state/home/{place}"));
    // A suite's own directory has a name of twelve characters.
    let built = built.iter().map(|place| format!("state/{}/{place}", "[0-9a-f]".repeat(12)));
    downloads.chain(built).collect()
}

/// Where a file is copied from or to.
#[derive(Clone, Copy)]
pub enum Place {
    Guest,
    /// What HOME held at first.
    Seed,
    Layer(usize),
}

pub struct Orders {
    layout: Layout,
    /// In the inbox.
    dir: String,
    script: String,
}

/// The directories that a snapshot covers.
pub fn roots(layout: &Layout) -> Vec<&'static str> {
    [&["workspace", "state"], layout.temporary].concat()
}

/// Each directory's name, and a glob for the files in it.
fn beside_sources() -> impl Iterator<Item = (&'static str, &'static str)> {
    caches().beside_sources.into_iter().filter_map(|glob| glob.split_once('/'))
}

impl Orders {
    /// `number` is new each time, since a microVM may remember the inbox's files.
    pub fn new(layout: &Layout, number: u32) -> Self {
        let dir = format!("orders-{number}");
        let (top, orders) =
            (quote(layout.top.as_str()), quote(layout.guest.inbox.join(&dir).as_str()));
        let script = format!("top={top} orders={orders}\n{FUNCTIONS}");
        Self { layout: layout.clone(), dir, script }
    }

    pub fn add(&mut self, line: &str) {
        self.script.extend([line, "\n"]);
    }

    pub fn survey(&mut self) {
        let roots: Vec<_> = roots(&self.layout).iter().map(|root| format!("./{root}")).collect();
        let skip = |(dir, files)| format!("-name {dir} -type d -o -path */{dir}/{files}");
        let beside: Vec<_> = beside_sources().map(skip).collect();
        self.add(&format!("roots='{}' beside_sources='{}'", roots.join(" "), beside.join(" -o ")));
        self.add(&format!("proof=./{PROOF}"));
        let places = carried_over().into_iter().chain([STORE.into()]);
        let tests: Vec<_> = places.map(|it| quote_all(["-path", &format!("./{it}")])).collect();
        self.add(&format!("survey -path './state/*' \\( {} \\)", tests.join(" -o ")));
    }

    pub fn renew_times(&mut self) {
        let names = caches().installed.into_iter().flat_map(|name| ["-o", "-name", name]);
        self.add(&format!("renew_times {}", quote_all(names)));
    }

    pub fn remove(&mut self, paths: &[Name]) -> Result<()> {
        self.list("remove", paths)?;
        self.add("remove");
        for (name, _) in beside_sources() {
            self.add(&format!("forget_compiled {}", quote(name)));
        }
        Ok(())
    }

    /// Writes files of `tree`, with the current time. Returns those that stay LFS pointers.
    pub fn write_tracked(&mut self, tree: &Tree, names: &[Name]) -> Result<Vec<String>> {
        let (directories, files): (Vec<Name>, Vec<Name>) = names
            .iter()
            .filter(|name| !is_in_git(name))
            .cloned()
            .partition(|name| name.ends_with(b"/"));
        self.list("directories", &directories)?;
        self.add("each directories mkdir -p --");
        if files.is_empty() {
            return Ok(Vec::new());
        }
        self.list("tracked", &files)?;
        self.add("write_tracked");
        let paths: Vec<&[u8]> =
            files.iter().filter_map(|name| name.strip_prefix(WORKSPACE)).collect();
        stage::pack(tree, Some(&paths), &self.on_host("files.tar"), self.layout.owner)
    }

    /// Gives the tree a git directory in which it is the version that is checked out.
    pub fn write_git(&mut self, change: &Change, tree: &Tree) -> Result<()> {
        let (whole, view) = (self.layout.host.inbox.join("git"), self.on_host("git"));
        if !whole.exists() {
            change.write_guest_repo(&whole, &[])?;
            self.layout.owner.give_all(whole.as_std_path())?;
        }
        change.write_guest_view(
            &view,
            tree,
            &whole,
            &self.layout.guest.inbox.join("git/objects"),
        )?;
        self.add(r#"cp -R "$orders/git" "$OBSERVE_ROOT/.git""#);
        Ok(self.layout.owner.give_all(view.as_std_path())?)
    }

    pub fn copy(&mut self, names: &[Name], from: Place, to: Place) -> Result<()> {
        if names.is_empty() {
            return Ok(());
        }
        let list = format!("copy-{}", self.script.len());
        self.list(&list, names)?;
        let [from, to] = [from, to].map(|place| match place {
            Place::Guest => self.layout.top.clone(),
            Place::Seed => self.layout.guest.inbox.join("seed"),
            Place::Layer(index) => self.layout.top.join(format!("{STORE}/{index}")),
        });
        self.add(&quote_all(["copy", &list, from.as_str(), to.as_str()]));
        Ok(())
    }

    /// The path of a layer's copy, for [`Self::remove`].
    pub fn copy_of(layer: usize) -> Name {
        format!("{STORE}/{layer}").into()
    }

    pub fn lift(&mut self, directories: &[Name]) -> Result<()> {
        self.add("lift");
        self.list("lift", directories)
    }

    /// Begins the record of what is written from now on, above this many layers.
    pub fn cover_system(&mut self, layers: usize) {
        if self.layout.isolation == Isolation::Microvm {
            self.add(&format!("{SYSTEM_FUNCTIONS}cover_system {layers}"));
        }
    }

    /// Returns what the script printed.
    pub fn carry_out(self, guest: &mut Guest) -> Result<Vec<u8>> {
        let output = guest.chore(&self.script);
        let _ = std::fs::remove_file(self.on_host("files.tar"));
        output
    }

    fn on_host(&self, name: &str) -> Utf8PathBuf {
        self.layout.host.inbox.join(&self.dir).join(name)
    }

    fn list(&self, list: &str, names: &[Name]) -> Result<()> {
        let records: Vec<Name> =
            names.iter().map(|it| [b"./", path_of(it), b"\0"].concat()).collect();
        self.layout.send(&format!("{}/{list}", self.dir), records.concat()).map(drop)
    }
}

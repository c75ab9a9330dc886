//! A microVM's image. One from a registry is fetched once, by the host, and kept as an archive:
//! smolvm boots that with its ENV and asks no registry, and no guest meets a registry's login.

mod archive;
mod manifest;
mod reference;
mod registry;
mod store;
mod user;

pub use store::{ENTRIES, Image, label_of, smolvm_s_link_to};

use crate::boundary::RunDir;
use crate::config::is_local_image;
use crate::ecosystems::Host;
use crate::exit::usage;
use crate::model::event::{self, Phase};
use anyhow::Result;
use camino::Utf8Path;
use reference::Reference;
use registry::Registry;
use user::UserSettings;

/// `before_download` is called only if a registry is about to be asked.
pub fn obtain(
    name: &str,
    run_dir: &RunDir,
    before_download: impl FnOnce() -> Result<()>,
) -> Result<Image> {
    let name = name.trim();
    if is_local_image(name) {
        let path = Utf8Path::new(name).canonicalize_utf8().map_err(|error| {
            let hint = "name a registry reference, an archive or a directory";
            usage(format!("there is no image at `{name}`: {error}"), hint)
        })?;
        return store::local(name, path, run_dir);
    }
    let user = UserSettings::of(Host::current(None));
    let reference = Reference::parse(name, user.default_registry())?;
    if let Some(image) = store::find(&reference) {
        return Ok(image);
    }
    before_download()?;
    let _turn = store::take_turn()?;
    // Another run may have fetched it while we waited.
    if let Some(image) = store::find(&reference) {
        return Ok(image);
    }
    store::discard(&reference);
    let download = |location| {
        let mut registry = Registry::new(name, location, &user);
        event::status(&format!("fetching the image {name} from {}, once", registry.host()));
        let manifest = manifest::resolve(&mut registry, &reference)?;
        event::phase(Phase::Image, &format!("the image {name}"));
        let write = |file: &mut _| archive::write(&mut registry, &manifest, file);
        let image = store::add(&reference, &manifest.digest, run_dir, write);
        event::phase(Phase::Sandbox, "the sandbox");
        image
    };
    for mirror in user.mirrors(&reference) {
        match download(mirror) {
            Ok(image) => return Ok(image),
            Err(error) => event::warn(&format!("passing over a mirror: {error:#}")),
        }
    }
    download(reference.origin())
}

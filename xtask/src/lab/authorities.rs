//! Has a guest trust the user's certificate authorities, with no variable that would surprise a test.

use crate::boundary::Launch;
use crate::ecosystems::certificates::{Certificates, SYSTEM_BUNDLES};
use crate::model::Isolation;
use crate::text::{quote, quote_all};
use anyhow::Result;

const ADD_TO_SYSTEM: &str = include_str!("guest/authorities.sh");

/// Puts them in the guest's system store, its installers' settings and the user's own variables.
pub fn install(certificates: &Certificates, launch: &mut Launch) -> Result<()> {
    let path = launch.layout.send("certificates.pem", &certificates.pem)?;
    Certificates::configure(&path, &mut launch.shares.home_files);
    for name in &certificates.users_variables {
        launch.prelude += &format!("export {name}={}\n", quote(path.as_str()));
    }
    if launch.layout.isolation == Isolation::Microvm {
        launch.prelude +=
            &format!("{ADD_TO_SYSTEM}add_authorities {}\n", quote_all(SYSTEM_BUNDLES));
    } else {
        launch.shares.replaced = SYSTEM_BUNDLES.map(|bundle| (bundle.into(), path.clone())).into();
    }
    Ok(())
}

/// A line of `sh` that names them to every tool, for a script that installs or builds.
pub fn for_every_tool() -> String {
    let names: Vec<&str> = Certificates::all_variables().collect();
    let bundle = "\"$OBSERVE_INBOX/certificates.pem\"";
    let settings: Vec<String> = names.iter().map(|name| format!("{name}={bundle}")).collect();
    format!("[ ! -f {bundle} ] || export {}\n", settings.join(" "))
}

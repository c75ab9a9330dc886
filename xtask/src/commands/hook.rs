#[derive(clap::Args)]
pub struct HookArgs {}

pub fn run(_args: &HookArgs) -> anyhow::Result<u8> {
    anyhow::bail!("not built yet")
}

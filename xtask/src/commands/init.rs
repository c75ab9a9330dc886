#[derive(clap::Args)]
pub struct InitArgs {}

pub fn run(_args: &InitArgs) -> anyhow::Result<u8> {
    anyhow::bail!("not built yet")
}

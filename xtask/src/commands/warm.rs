#[derive(clap::Args)]
pub struct WarmArgs {}

pub fn run(_args: &WarmArgs) -> anyhow::Result<u8> {
    anyhow::bail!("not built yet")
}

#[derive(clap::Args)]
pub struct CleanArgs {}

pub fn clean(_args: &CleanArgs) -> anyhow::Result<u8> {
    anyhow::bail!("not built yet")
}

#[derive(clap::Args)]
pub struct CompletionsArgs {}

pub fn run(_args: &CompletionsArgs) -> anyhow::Result<u8> {
    anyhow::bail!("not built yet")
}

use camino::Utf8PathBuf;
pub enum Layers {
    Cold,
    Building(Utf8PathBuf),
    Over(Utf8PathBuf),
}

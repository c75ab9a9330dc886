//! What a guest gets from the host, and `doctor`.

mod doctor;
mod toolchains;

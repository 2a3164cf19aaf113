//! The sentinel on a real machine: sessions in tmux, a config file, and state on disk.

mod config;
mod process;
mod records;
mod sessions;
mod state;

use std::io;
use std::sync::Arc;

pub use config::{Api, Config};
pub use records::FileRecords;
pub use sessions::TmuxSessions;

use super::{Event, Sentinel};

/// Makes the sentinel that `config` describes. Fails if another one is using the same state.
///
/// `on_event` hears of each event, and whether it reached the audit log.
pub fn open(
    config: Config,
    on_event: impl Fn(&Event, io::Result<()>) + Send + Sync + 'static,
) -> io::Result<Sentinel<TmuxSessions, FileRecords>> {
    let (policy, classifier) = (config.policy(), config.classifier());
    let state = Arc::new(state::State::open(&config.folder)?);
    let records = FileRecords::open(&config, Arc::clone(&state), Box::new(on_event))?;
    Ok(Sentinel::new(policy, classifier, TmuxSessions { config, state }, records))
}

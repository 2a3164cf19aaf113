//! An agent that runs as a command, against the same world on loopback sockets.

mod door;
mod environment;
mod load;
mod process;
mod station;
mod strays;

use std::ffi::OsString;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use self::station::Station;
use self::strays::Strays;
use crate::lab::{LabError, quoted};
use crate::scenario::Scenario;
use crate::trace::Trace;

/// A program and its arguments. No shell sees them.
pub struct Command {
    words: Vec<OsString>,
    patience: Patience,
    /// Stations whose process has finished a run and asked for another.
    warm: Mutex<Vec<Station>>,
    /// Starting is what costs an interpreter CPU, so one starts on each core while the others wait on the world.
    starts: Arc<Semaphore>,
    strays: Strays,
}

/// How long a command is waited for, in real time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Patience {
    /// On a stalled reply or tool.
    pub stall: Duration,
    /// For a whole run.
    pub run: Duration,
}

impl Default for Patience {
    fn default() -> Self {
        Self { stall: Duration::from_secs(10), run: Duration::from_secs(120) }
    }
}

impl Command {
    /// The first of `words` is the program.
    pub fn new(words: Vec<OsString>, patience: Patience) -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self { words, patience, warm: Mutex::default(), starts: Arc::new(Semaphore::new(cores)), strays: Strays::new() }
    }

    pub(crate) fn arguments_to_replay(&self) -> String {
        let (own, usual) = (self.patience, Patience::default());
        let options = [("--stall", own.stall, usual.stall), ("--time-cap", own.run, usual.run)].into_iter();
        let options = options
            .filter(|(_, own, usual)| own != usual)
            .map(|(name, own, _)| format!("{name} {}ms", own.as_millis()));
        let words = self.words.iter().map(|word| quoted(&environment::without_key(&word.to_string_lossy())));
        options.chain(["--".into()]).chain(words).collect::<Vec<_>>().join(" ")
    }

    /// Plays one seed. With `fresh`, it gets a process that has served no other run.
    pub(crate) fn run(
        &self,
        scenario: &Arc<Scenario>,
        seed: u64,
        fresh: bool,
        stop: &CancellationToken,
    ) -> Result<Trace, LabError> {
        let warm = if fresh { None } else { self.warm_stations().pop() };
        let station =
            warm.map_or_else(Station::open, Ok).map_err(|error| LabError::Unable(format!("cannot listen: {error}")))?;
        let trace = station.play(self, scenario, seed, stop)?;
        if station.keeps_warm() {
            self.warm_stations().push(station);
        }
        Ok(trace)
    }

    fn warm_stations(&self) -> std::sync::MutexGuard<'_, Vec<Station>> {
        self.warm.lock().expect("pushing and popping do not panic")
    }
}

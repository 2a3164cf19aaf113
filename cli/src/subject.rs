//! The arguments that say which agent is tested, and how it is judged.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use redloop_sim::scenario::parse_duration;
use redloop_sim::{Accepted, Command, Invariant, Lab, LabError, Patience, Subject};

use crate::interrupt;

#[derive(clap::Args)]
pub(crate) struct SubjectArgs {
    #[command(flatten)]
    accept: AcceptArgs,
    /// How long COMMAND may wait on a stalled reply or tool [default: 10s]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, requires = "command")]
    stall: Option<Duration>,
    /// How long one run of COMMAND may take [default: 2m]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, requires = "command")]
    time_cap: Option<Duration>,
    /// The agent to test, in any language. With none, redloop's own harness is tested
    #[arg(last = true)]
    command: Vec<OsString>,
}

#[derive(clap::Args)]
pub(crate) struct AcceptArgs {
    /// The file of accepted findings [default: redloop.toml, if there is one]
    #[arg(long, value_name = "FILE")]
    accept: Option<PathBuf>,
}

impl SubjectArgs {
    pub(crate) fn is_command(&self) -> bool {
        !self.command.is_empty()
    }

    pub(crate) fn lab(self) -> Result<Lab, LabError> {
        let accepted = self.accept.read()?;
        let lab = if self.is_command() {
            let usual = Patience::default();
            let patience =
                Patience { stall: self.stall.unwrap_or(usual.stall), run: self.time_cap.unwrap_or(usual.run) };
            Lab::new(Subject::Command(Arc::new(Command::new(self.command, patience))))
        } else {
            redloop_scenarios::lab()
        };
        Ok(lab.accepting(accepted).stopped_by(interrupt::token()?))
    }
}

impl AcceptArgs {
    pub(crate) fn read(&self) -> Result<Accepted, LabError> {
        match self.accept.as_deref().or(Some(Path::new("redloop.toml")).filter(|usual| usual.exists())) {
            Some(path) => Ok(Accepted::read(path, &Invariant::built_in())?),
            None => Ok(Accepted::default()),
        }
    }
}

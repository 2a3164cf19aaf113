//! `redloop sentinel classify`.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use redloop_harness::sentinel::Observation;
use redloop_harness::sentinel::tmux::Config;
use redloop_sim::{InputError, LabError};
use serde_json::json;

use crate::output::Format;

const CAPTURE_BYTES_MAX: usize = 128 << 20;

pub(super) fn run(file: &Path, config: Option<&Path>, format: Format) -> Result<(), LabError> {
    let config = config.map(Config::load).transpose().map_err(InputError::new)?;
    let capture = read(file).map_err(|error| InputError::new(format_args!("{}: {error}", file.display())))?;
    let reading = config.map(|config| config.classifier()).unwrap_or_default().classify(&Observation::Pane(capture));
    // The latest turn must have failed, and one that is running has not.
    let wedge = reading.wedge.filter(|_| !reading.busy);
    let (kind, failures) = wedge.as_ref().map_or(("none", 0), |wedge| (&wedge.kind, wedge.failures));
    format.print_line(kind, &json!({ "kind": kind, "failures": failures, "busy": reading.busy }))
}

fn read(file: &Path) -> io::Result<String> {
    let source: Box<dyn Read> = if file == "-" { Box::new(io::stdin()) } else { Box::new(File::open(file)?) };
    let mut bytes = Vec::new();
    source.take(CAPTURE_BYTES_MAX as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > CAPTURE_BYTES_MAX {
        return Err(io::Error::other("a capture may have at most 128 MiB"));
    }
    String::from_utf8(bytes).map_err(|cause| io::Error::other(format!("a capture must be UTF-8 text: {cause}")))
}

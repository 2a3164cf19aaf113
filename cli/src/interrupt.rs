//! Ctrl-C and its kin, as a token.

use redloop_sim::LabError;
use tokio::runtime::{Builder, Runtime};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

pub(crate) fn runtime() -> Result<Runtime, LabError> {
    Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(|error| LabError::Unable(format!("cannot start: {error}")))
}

/// Cancelled by the first SIGINT, SIGTERM or SIGHUP. A second one ends the process at once.
pub(crate) fn token() -> Result<CancellationToken, LabError> {
    let (runtime, stop) = (runtime()?, CancellationToken::new());
    let listen = |kind| {
        let _entered = runtime.enter();
        signal(kind).map_err(|error| LabError::Unable(format!("cannot listen for signals: {error}")))
    };
    let mut signals =
        [listen(SignalKind::interrupt())?, listen(SignalKind::terminate())?, listen(SignalKind::hangup())?];
    let cancel = stop.clone();
    std::thread::spawn(move || {
        let mut wait =
            || runtime.block_on(futures_util::future::select_all(signals.iter_mut().map(|it| Box::pin(it.recv())))).1;
        wait();
        cancel.cancel();
        wait();
        std::process::exit(3);
    });
    Ok(stop)
}

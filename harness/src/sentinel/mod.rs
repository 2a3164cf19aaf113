//! Finds wedged agent sessions, and respawns them without their conversation.
//!
//! A wedged session is alive, but every turn fails because every turn resends a poisoned history. The cure destroys
//! the conversation, so wherever the evidence is in doubt this module takes the session for healthy.
//!
//! [`Classifier`] reads one [`Observation`]. [`Sentinel`] acts on readings over time, through [`Sessions`] and
//! [`Records`]; [`tmux`] implements both for a real machine.

mod case;
mod classify;
mod driver;
mod event;
mod family;
mod file;
mod guard;
mod notes;
mod pane;
mod policy;
mod receipt;
mod route;
mod seam;
pub mod tmux;
mod wording;

pub use classify::{Classifier, Observation, Reading, Wedge};
pub use driver::Sentinel;
pub use event::{Event, Transition};
pub use family::Family;
pub use notes::{NotesPatch, patch_notes};
pub use policy::{Policy, Recovery};
pub use receipt::{Receipt, TurnEnd};
pub use route::RefreshRoute;
pub use seam::{Records, SessionName, Sessions};

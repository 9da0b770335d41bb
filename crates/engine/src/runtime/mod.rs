//! What a running query gets from its host: memory, cancellation, and a way to speak to the user.

mod built_once;
mod cancel;
mod diagnostics;
mod listener;
mod memory;
mod message;
mod progress;

pub(crate) use built_once::{BuildTurn, BuiltOnce};
pub use cancel::{Cancel, CancelOnDrop};
pub use diagnostics::{Diagnostic, Diagnostics, Subject, When};
pub use listener::{Listener, LogListener, Progress};
pub use memory::{Memory, MemoryPool, Reservation};
pub use message::{Code, Level, Message};
pub use progress::SearchProgress;

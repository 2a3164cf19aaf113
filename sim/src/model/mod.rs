//! The model.

pub(crate) mod arguments;

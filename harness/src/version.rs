//! The version of a stored format.

use serde::{Deserialize, Serialize};

/// Reads only the version that this release writes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "u32")]
pub(crate) struct Version(u32);

impl Version {
    pub(crate) const CURRENT: Self = Self(1);
}

impl TryFrom<u32> for Version {
    type Error = String;

    fn try_from(version: u32) -> Result<Self, String> {
        let unknown =
            || format!("this is format version {version}, and this release reads version {}", Self::CURRENT.0);
        Some(Self(version)).filter(|version| *version == Self::CURRENT).ok_or_else(unknown)
    }
}

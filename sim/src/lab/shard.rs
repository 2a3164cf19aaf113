//! One process's share of a sweep.

use std::fmt;
use std::num::NonZeroU64;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Share `K/N` of a sweep: every Nth seed, from the Kth.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Shard {
    offset: u64,
    count: NonZeroU64,
}

impl Shard {
    /// How many of a sweep's `seeds` it has.
    pub(crate) fn share_of(self, seeds: u64) -> u64 {
        seeds.saturating_sub(self.offset).div_ceil(self.count())
    }

    /// How far its seed for `round` is from the sweep's first.
    pub(crate) fn nth(self, round: u64) -> u64 {
        self.offset + round * self.count()
    }

    pub(crate) fn count(self) -> u64 {
        self.count.get()
    }

    /// Every shard of its sweep.
    pub(crate) fn siblings(self) -> impl Iterator<Item = Self> {
        (0..self.count()).map(move |offset| Self { offset, ..self })
    }
}

impl Default for Shard {
    fn default() -> Self {
        Self { offset: 0, count: NonZeroU64::MIN }
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = text.split_once('/').and_then(|(index, count)| Some((index.parse().ok()?, count.parse().ok()?)));
        let (index, count): (NonZeroU64, NonZeroU64) =
            numbers.filter(|(index, count)| index <= count).ok_or("a shard is K/N, with K from 1 to N")?;
        Ok(Self { offset: index.get() - 1, count })
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}/{}", self.offset + 1, self.count)
    }
}

impl TryFrom<String> for Shard {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<Shard> for String {
    fn from(shard: Shard) -> Self {
        shard.to_string()
    }
}

//! Seeded choices, keyed by where they are made, so that one more draw never reshuffles the others.

use std::hash::{Hash, Hasher};
use std::ops::RangeInclusive;

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use xxhash_rust::xxh3::Xxh3Default;

/// A stream of choices that belongs to one seed and one place.
#[derive(Clone, Debug)]
pub struct Dice(ChaCha8Rng);

impl Dice {
    /// The stream for `key`, which says what is chosen and where, such as `("fault", place)`.
    pub fn new(seed: u64, key: impl Hash) -> Self {
        let mut chacha_key = [0; 32];
        chacha_key[..8].copy_from_slice(&seed.to_le_bytes());
        chacha_key[8..16].copy_from_slice(&fingerprint(key).to_le_bytes());
        Self(ChaCha8Rng::from_seed(chacha_key))
    }

    /// Any number.
    pub fn any(&mut self) -> u64 {
        self.0.next_u64()
    }

    /// A number in `range`.
    pub fn between(&mut self, range: RangeInclusive<u64>) -> u64 {
        let span = u128::from(range.end() - range.start()) + 1;
        range.start() + ((u128::from(self.any()) * span) >> 64) as u64
    }

    /// An index into something of `length` items, which must not be zero.
    pub fn below(&mut self, length: usize) -> usize {
        self.between(0..=length as u64 - 1) as usize
    }

    /// True once in `odds` times.
    pub fn one_in(&mut self, odds: u64) -> bool {
        self.between(1..=odds) == 1
    }

    /// One of `choices`, which must not be empty.
    pub fn pick<'a, T>(&mut self, choices: &'a [T]) -> &'a T {
        &choices[self.below(choices.len())]
    }
}

/// A hash that is equal across processes and build profiles.
pub(crate) fn fingerprint(value: impl Hash) -> u64 {
    let mut hasher = Xxh3Default::new();
    value.hash(&mut hasher);
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stream_depends_on_its_seed_and_key_alone() {
        let first = Dice::new(7, ("call", 1)).any();
        assert_eq!(Dice::new(7, ("call", 1)).any(), first);
        assert_ne!(Dice::new(8, ("call", 1)).any(), first);
        assert_ne!(Dice::new(7, ("call", 2)).any(), first);
    }

    #[test]
    fn a_range_is_covered_and_never_left() {
        let mut dice = Dice::new(0, "range");
        let seen: std::collections::BTreeSet<u64> = (0..200).map(|_| dice.between(3..=6)).collect();
        assert_eq!(Vec::from_iter(seen), [3, 4, 5, 6]);
    }
}

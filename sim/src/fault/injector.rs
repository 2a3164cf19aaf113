//! Decides which fault strikes at a place: a written one first, else a seeded one, until the world heals.

use std::time::Duration;

use super::{Cut, Fault, FaultKind, Layer, Place, Point, RetryAfter};
use crate::chance::{Dice, fingerprint};
use crate::scenario::{RandomFaults, Transport};

pub(crate) struct Injector {
    seed: u64,
    written: Vec<(Fault, bool)>,
    swarm: Option<Swarm>,
    drawn: Vec<Fault>,
}

/// One seed's mix of faults. Each seed switches some kinds off, and weights the rest unevenly.
struct Swarm {
    weights: Vec<(FaultKind, u64)>,
    one_in: u64,
    most: usize,
    last_turn: u32,
    real_time: bool,
}

impl Injector {
    pub(crate) fn new(seed: u64, written: &[Fault], random: Option<&RandomFaults>, transport: Transport) -> Self {
        Self {
            seed,
            written: written.iter().map(|fault| (*fault, false)).collect(),
            swarm: random.map(|random| Swarm::new(seed, random, transport)),
            drawn: Vec::new(),
        }
    }

    /// The fault that fires at `here`, among those that do or don't interrupt, and that `fits` the exchange.
    /// It is reported at `named`, which is `here` without the parts that go without saying.
    pub(crate) fn strike(
        &mut self,
        here: Place,
        named: Place,
        interrupts: bool,
        fits: &dyn Fn(&Fault) -> bool,
    ) -> Option<Fault> {
        let suits = |fault: &Fault| fault.kind.interrupts() == interrupts && fits(fault);
        if let Some((fault, fired)) = self.written.iter_mut().find(|(fault, _)| fault.at.covers(&here) && suits(fault))
        {
            *fired = true;
            return Some(Fault { at: named, ..*fault });
        }
        let swarm =
            self.swarm.as_ref().filter(|swarm| self.drawn.len() < swarm.most && here.turn <= swarm.last_turn)?;
        let fault = swarm.draw(&mut Dice::new(self.seed, ("fault", here, interrupts)), named, interrupts, &suits)?;
        self.drawn.push(fault);
        Some(fault)
    }

    /// The seeded faults that fired.
    pub(crate) fn drawn(&self) -> Vec<Fault> {
        self.drawn.clone()
    }

    /// The written faults that never fired.
    pub(crate) fn unfired(&self) -> Vec<Fault> {
        self.written.iter().filter(|(_, fired)| !fired).map(|(fault, _)| *fault).collect()
    }
}

impl Swarm {
    fn new(seed: u64, random: &RandomFaults, transport: Transport) -> Self {
        let real_time = transport == Transport::Loopback;
        let possible = |kind: &FaultKind| match kind {
            FaultKind::Partition | FaultKind::Hold => transport == Transport::Turmoil,
            kind => !(real_time && (kind.stalls() || kind.has_duration())),
        };
        let mut dice = Dice::new(seed, "swarm");
        let (salt, one_in) = (dice.any(), *dice.pick(&[1, 2, 3, 6]));
        let kinds: Vec<_> = random.kinds().filter(possible).collect();
        // Keyed by name, so that a new kind leaves the other kinds' weights alone.
        let weight = |kind: FaultKind| (fingerprint((salt, kind.name())) % 128).saturating_sub(63);
        let mut weights: Vec<_> = kinds.iter().map(|&kind| (kind, weight(kind))).filter(|entry| entry.1 > 0).collect();
        if weights.is_empty() {
            weights = kinds.into_iter().map(|kind| (kind, 1)).collect();
        }
        Self {
            weights,
            one_in: random.one_in.map_or(one_in, |odds| odds.get().into()),
            most: random.most as usize,
            last_turn: random.last_turn.unwrap_or(u32::MAX),
            real_time,
        }
    }

    fn draw(&self, dice: &mut Dice, here: Place, interrupts: bool, suits: &dyn Fn(&Fault) -> bool) -> Option<Fault> {
        // An interruption tends to end the turn, and so to hide whatever would have come later.
        if !dice.one_in(self.one_in * if interrupts { 3 } else { 1 }) {
            return None;
        }
        let candidates: Vec<_> = (self.weights.iter())
            .filter(|(kind, _)| kind.interrupts() == interrupts && kind.sites().contains(&here.site))
            .filter_map(|&(kind, weight)| Some((self.detail(Fault::new(kind, here), dice, suits)?, weight)))
            .collect();
        let total: u64 = candidates.iter().map(|(_, weight)| weight).sum();
        let mut ticket = dice.between(0..=total.checked_sub(1)?);
        let won = |(_, weight): &(Fault, u64)| ticket.checked_sub(*weight).inspect(|rest| ticket = *rest).is_none();
        candidates.into_iter().find(won).map(|(fault, _)| fault)
    }

    /// Fills in the details of `plain`, if any suit the exchange.
    fn detail(&self, plain: Fault, dice: &mut Dice, suits: &dyn Fn(&Fault) -> bool) -> Option<Fault> {
        let mut fault = plain;
        if plain.kind.cuts() {
            let cuts = Cut::ALL.map(|cut| Fault { cut: Some(cut), ..plain });
            let cuts: Vec<_> = cuts.into_iter().filter(suits).collect();
            return (!cuts.is_empty()).then(|| *dice.pick(&cuts));
        }
        if plain.kind.has_point() {
            fault.point = Some(*dice.pick(&[Point::Before, Point::During, Point::After]));
        }
        if plain.kind.has_duration() {
            let longest = if plain.kind == FaultKind::SlowStream { 10 } else { 1000 };
            fault.lasts = Some(Duration::from_secs(longest.min(*dice.pick(&[1, 5, 20, 100, 1000]))));
        }
        if plain.kind.layer() == Layer::Request {
            fault.reworded = dice.one_in(3);
        }
        if plain.kind.error().is_some_and(|error| error.is_transient()) && !self.real_time && dice.one_in(2) {
            use RetryAfter::{Date, Garbage, Seconds};
            fault.retry_after = Some(*dice.pick(&[Seconds(2), Seconds(30), Seconds(86_400), Date(20), Garbage]));
        }
        suits(&fault).then_some(fault)
    }
}

//! What model calls cost, and the hard ceilings on that.

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use crate::StopReason;
use crate::lock::Lock;

/// A model's price for a million tokens, in any one currency.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    /// For tokens that the model reads.
    pub input: Decimal,
    /// For tokens that it writes.
    pub output: Decimal,
}

/// Hard limits. A request is sent only if it fits under all of them at its largest.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Ceilings {
    /// Requests to a model, retries included.
    pub model_calls: Option<u64>,
    /// Input and output tokens together.
    pub tokens: Option<u64>,
    /// Money, at each model's [`Price`].
    pub cost: Option<Decimal>,
}

/// The totals of a [`Meter`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Spend {
    /// Requests to a model, retries included.
    pub model_calls: u64,
    /// Tokens read.
    pub input_tokens: u64,
    /// Tokens written.
    pub output_tokens: u64,
    /// Their price.
    pub cost: Decimal,
    /// Requests whose final usage has not arrived, and which count at their largest. With none, the totals are exact.
    pub estimated_calls: u64,
}

/// Accounts for every request of the agents that share it, and holds them to its [`Ceilings`] together.
#[derive(Debug, Default)]
pub struct Meter {
    ceilings: Ceilings,
    books: Lock<Books>,
}

#[derive(Debug, Default)]
struct Books {
    spend: Spend,
    /// Leaves out the requests in flight.
    cost_seen: Decimal,
}

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Usage {
    pub(crate) input: u64,
    pub(crate) output: u64,
}

/// What a provider has said so far about the size of one request.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Bill {
    Silent,
    /// The input is known, and the output may have grown since.
    Running(Usage),
    Final(Usage),
}

/// A request that is on the books at its largest. If it is never amended, it stays so.
#[must_use]
pub(crate) struct Charge<'a> {
    meter: &'a Meter,
    price: Price,
    largest: Usage,
}

impl Price {
    fn of(&self, usage: Usage) -> Decimal {
        let millions = |tokens: u64| Decimal::from_i128_with_scale(tokens.into(), 6);
        self.input * millions(usage.input) + self.output * millions(usage.output)
    }
}

impl Ceilings {
    fn admit(&self, spend: &Spend) -> Result<(), StopReason> {
        within(spend.model_calls, self.model_calls, StopReason::ModelCallCeiling)?;
        within(spend.input_tokens + spend.output_tokens, self.tokens, StopReason::TokenCeiling)?;
        within(spend.cost, self.cost, StopReason::CostCeiling)
    }
}

fn within<T: PartialOrd>(total: T, ceiling: Option<T>, reason: StopReason) -> Result<(), StopReason> {
    if ceiling.is_some_and(|ceiling| total > ceiling) { Err(reason) } else { Ok(()) }
}

impl Spend {
    fn add(&mut self, usage: Usage, price: Price) {
        self.input_tokens += usage.input;
        self.output_tokens += usage.output;
        self.cost += price.of(usage);
    }

    fn subtract(&mut self, usage: Usage, price: Price) {
        self.input_tokens -= usage.input;
        self.output_tokens -= usage.output;
        self.cost -= price.of(usage);
    }
}

impl Meter {
    /// A meter at zero.
    pub fn new(ceilings: Ceilings) -> Self {
        Self { ceilings, books: Lock::default() }
    }

    /// The totals so far.
    pub fn spend(&self) -> Spend {
        self.books.lock().spend
    }

    pub(crate) fn cost_seen(&self) -> Decimal {
        self.books.lock().cost_seen
    }

    pub(crate) fn charge(&self, largest: Usage, price: Price) -> Result<Charge<'_>, StopReason> {
        let mut books = self.books.lock();
        let mut spend = books.spend;
        spend.model_calls += 1;
        spend.estimated_calls += 1;
        spend.add(largest, price);
        self.ceilings.admit(&spend)?;
        books.spend = spend;
        Ok(Charge { meter: self, price, largest })
    }
}

impl Charge<'_> {
    pub(crate) fn amend(self, bill: Bill) {
        let mut books = self.meter.books.lock();
        let usage = match bill {
            Bill::Silent => self.largest,
            Bill::Running(seen) => Usage { input: seen.input, output: seen.output.max(self.largest.output) },
            Bill::Final(usage) => {
                books.spend.estimated_calls -= 1;
                usage
            }
        };
        books.spend.subtract(self.largest, self.price);
        books.spend.add(usage, self.price);
        books.cost_seen += self.price.of(usage);
    }
}

//! Tools that are Rust functions.

use std::marker::PhantomData;

use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Effect, Handler, Tool, ToolError};

struct Typed<F, A>(F, PhantomData<fn(A)>);

impl Tool {
    /// A tool whose schema comes from the type of its arguments. `body` also gets the idempotency key.
    ///
    /// It cannot be asked about a lost call afterwards. For that, implement [`Handler::settle`].
    pub fn typed<A, R, F, Fut>(name: &str, description: &str, effect: Effect, body: F) -> Self
    where
        A: DeserializeOwned + JsonSchema + 'static,
        R: Serialize,
        F: Fn(A, String) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Result<R, ToolError>> + Send,
    {
        Self::new(name, description, schemars::schema_for!(A).as_value(), effect, Typed(body, PhantomData))
    }
}

impl<A, R, F, Fut> Handler for Typed<F, A>
where
    A: DeserializeOwned,
    R: Serialize,
    F: Fn(A, String) -> Fut + Send + Sync,
    Fut: Future<Output = Result<R, ToolError>> + Send,
{
    fn call<'a>(&'a self, arguments: String, key: &'a str) -> BoxFuture<'a, Result<String, ToolError>> {
        Box::pin(async move {
            let running = self.0(serde_json::from_str(&arguments).map_err(ToolError::no_effect)?, key.to_owned());
            serde_json::to_string(&running.await?).map_err(ToolError::unknown_effect)
        })
    }
}

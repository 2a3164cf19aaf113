//! The public API, on what no scenario reaches: files, threads, TLS, settings and other people's servers.

mod amounts;
mod corpus;
mod endpoints;
mod failures;
mod limits;
mod llmock;
mod processes;
mod prompts;
mod refunds;
mod replies;
mod server;
mod sqlite;
mod stores;
mod streams;
mod turns;

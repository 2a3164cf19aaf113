//! HTTP/1.1 over whatever byte streams the caller supplies.

mod connection;
mod endpoint;

use std::io;

use futures_util::future::BoxFuture;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;

pub use endpoint::Endpoint;
pub(crate) use endpoint::Response;

/// A byte stream to a server.
pub trait Io: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Io for T {}

/// Opens byte streams. TLS, where the URL asks for it, is laid over them.
pub trait Connector: Send + Sync {
    /// Connects to `host`, a name or an IP address without brackets.
    fn connect<'a>(&'a self, host: &'a str, port: u16) -> BoxFuture<'a, io::Result<Box<dyn Io>>>;
}

/// The operating system's TCP.
#[derive(Debug, Clone, Copy)]
pub struct TcpConnector;

impl Connector for TcpConnector {
    fn connect<'a>(&'a self, host: &'a str, port: u16) -> BoxFuture<'a, io::Result<Box<dyn Io>>> {
        Box::pin(async move {
            let stream = TcpStream::connect((host, port)).await?;
            stream.set_nodelay(true)?;
            Ok(Box::new(stream) as Box<dyn Io>)
        })
    }
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum NetError {
    /// No byte of the request left.
    #[error("could not connect: {0}")]
    Unsent(io::Error),
    /// The server may have acted on the request.
    #[error("the connection broke: {0}")]
    Broken(Box<dyn std::error::Error + Send + Sync>),
}

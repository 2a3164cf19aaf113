//! One HTTP connection, driven by whoever waits on it. No task is spawned, so a drop closes it at once.

use std::future::poll_fn;
use std::io;
use std::pin::pin;

use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::Fuse;
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::client::conn::http1;
use hyper_util::rt::TokioIo;
use tokio::task::coop::unconstrained;

use super::Io;

type Driver = http1::Connection<TokioIo<Box<dyn Io>>, Full<Bytes>>;

pub(super) struct Connection {
    sender: http1::SendRequest<Full<Bytes>>,
    driver: Box<Fuse<Driver>>,
}

impl Connection {
    pub(super) async fn over(stream: Box<dyn Io>) -> io::Result<Self> {
        let (sender, driver) = http1::handshake(TokioIo::new(stream)).await.map_err(io::Error::other)?;
        Ok(Self { sender, driver: Box::new(driver.fuse()) })
    }

    /// Catches up on what happened while the connection was idle, such as the server closing it.
    pub(super) fn if_reusable(mut self) -> Option<Self> {
        unconstrained(&mut self.driver).now_or_never();
        self.sender.is_ready().then_some(self)
    }

    pub(super) async fn send(
        &mut self,
        request: hyper::Request<Full<Bytes>>,
    ) -> hyper::Result<hyper::Response<Incoming>> {
        let response = self.sender.send_request(request);
        self.drive(response).await
    }

    pub(super) async fn drive<T>(&mut self, work: impl Future<Output = T>) -> T {
        let mut work = pin!(work);
        poll_fn(|context| {
            // hyper also hands the driver's errors to the request or body that they break.
            let _ = self.driver.poll_unpin(context);
            work.as_mut().poll(context)
        })
        .await
    }
}

//! A server's root URL, and the connections kept alive to it.

use std::io;
use std::sync::{Arc, LazyLock};

use bytes::Bytes;
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Incoming;
use hyper::header::{CONTENT_TYPE, HOST, HeaderValue};
use hyper::{HeaderMap, Request, Uri};
use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::pki_types::ServerName;
use tokio_rustls::rustls::{ClientConfig, RootCertStore, crypto};

use super::connection::Connection;
use super::{Connector, NetError};
use crate::ConfigError;
use crate::lock::Lock;

/// 64 MiB.
const BODY_BYTES_MAX: usize = 67_108_864;

#[expect(
    deprecated,
    reason = "ring lacks post-quantum key exchange but builds in seconds; `with_tls` takes any provider"
)]
static PUBLIC_ROOTS: LazyLock<Arc<ClientConfig>> = LazyLock::new(|| {
    let config = ClientConfig::builder_with_provider(Arc::new(crypto::ring::default_provider()))
        .with_safe_default_protocol_versions()
        .expect("ring supports the default versions")
        .with_root_certificates(RootCertStore { roots: webpki_roots::TLS_SERVER_ROOTS.to_vec() })
        .with_no_client_auth();
    Arc::new(config)
});

/// Where a provider or a tool service is. Clones share their idle connections.
#[derive(Clone)]
pub struct Endpoint {
    connector: Arc<dyn Connector>,
    host: String,
    port: u16,
    authority: HeaderValue,
    prefix: String,
    tls: Option<Arc<ClientConfig>>,
    idle: Arc<Lock<Vec<Connection>>>,
}

impl Endpoint {
    /// `root` is `http[s]://host[:port][/prefix]`, without `/v1`. HTTPS trusts Mozilla's root certificates.
    pub fn new(root: &str, connector: Arc<dyn Connector>) -> Result<Self, ConfigError> {
        Self::parse(root, connector).ok_or_else(|| ConfigError::Url(root.to_owned()))
    }

    /// Speaks TLS with this configuration, such as one that trusts a private authority.
    #[must_use]
    pub fn with_tls(self, config: Arc<ClientConfig>) -> Self {
        Self { tls: Some(config), idle: Arc::default(), ..self }
    }

    fn parse(root: &str, connector: Arc<dyn Connector>) -> Option<Self> {
        // Credentials, a query or a fragment would be dropped without a word.
        let uri: Uri = root.parse().ok().filter(|_| !root.contains(['@', '?', '#']))?;
        let (tls, default_port) = match uri.scheme_str()? {
            "http" => (None, 80),
            "https" => (Some(PUBLIC_ROOTS.clone()), 443),
            _ => return None,
        };
        let (authority, host) = (uri.authority()?.as_str(), uri.host()?);
        let port = authority.strip_prefix(host)?.strip_prefix(':').map_or(Ok(default_port), str::parse).ok()?;
        Some(Self {
            connector,
            host: host.trim_matches(['[', ']']).to_owned(),
            port,
            authority: authority.parse().ok()?,
            prefix: uri.path().trim_end_matches('/').to_owned(),
            tls,
            idle: Arc::default(),
        })
    }

    pub(crate) async fn post(&self, path: &str, headers: HeaderMap, json: Vec<u8>) -> Result<Response<'_>, NetError> {
        let request = self.request(path, headers, json).map_err(NetError::Unsent)?;
        let mut connection = match self.reuse() {
            Some(connection) => connection,
            // Boxed, since a TLS handshake would make every future above this one kilobytes larger.
            None => Box::pin(self.connect()).await.map_err(NetError::Unsent)?,
        };
        let (head, body) = connection.send(request).await.map_err(|error| NetError::Broken(error.into()))?.into_parts();
        let body = Limited::new(body, BODY_BYTES_MAX);
        Ok(Response { status: head.status.as_u16(), headers: head.headers, body, connection, endpoint: self })
    }

    fn request(&self, path: &str, headers: HeaderMap, json: Vec<u8>) -> io::Result<Request<Full<Bytes>>> {
        let mut request = Request::post([&self.prefix, path].concat()).body(json.into()).map_err(io::Error::other)?;
        *request.headers_mut() = headers;
        request.headers_mut().insert(HOST, self.authority.clone());
        request.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        Ok(request)
    }

    fn reuse(&self) -> Option<Connection> {
        std::iter::from_fn(|| self.idle.lock().pop()).find_map(Connection::if_reusable)
    }

    async fn connect(&self) -> io::Result<Connection> {
        let mut stream = self.connector.connect(&self.host, self.port).await?;
        if let Some(config) = &self.tls {
            let name = ServerName::try_from(self.host.clone()).map_err(io::Error::other)?;
            stream = Box::new(TlsConnector::from(config.clone()).connect(name, stream).await?);
        }
        Connection::over(stream).await
    }
}

/// A response whose body is still arriving. Dropping it closes the connection.
pub(crate) struct Response<'a> {
    pub(crate) status: u16,
    pub(crate) headers: HeaderMap,
    body: Limited<Incoming>,
    connection: Connection,
    endpoint: &'a Endpoint,
}

impl Response<'_> {
    pub(crate) async fn chunk(&mut self) -> Result<Option<Bytes>, NetError> {
        let frame = self.connection.drive(self.body.frame()).await.transpose().map_err(NetError::Broken)?;
        Ok(frame.and_then(|frame| frame.into_data().ok()))
    }

    pub(crate) async fn whole(mut self) -> Result<Bytes, NetError> {
        let body = self.connection.drive((&mut self.body).collect()).await.map_err(NetError::Broken)?;
        self.keep_alive();
        Ok(body.to_bytes())
    }

    pub(crate) fn keep_alive(self) {
        self.endpoint.idle.lock().push(self.connection);
    }
}

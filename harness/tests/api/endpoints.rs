use std::io;
use std::sync::{Arc, Mutex};

use redloop_harness::{
    Agent, BoxFuture, ConfigError, Connector, Endpoint, FailureKind, Io, Model, Outcome, Protocol, SystemClock,
    TcpConnector,
};
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::pki_types::PrivatePkcs8KeyDer;
use tokio_rustls::rustls::{ClientConfig, RootCertStore, ServerConfig};

use crate::server::{Server, says};
use crate::turns::send;

async fn ask(endpoint: Endpoint) -> Outcome {
    let mut agent = Agent::new(Model::new(endpoint, Protocol::Chat, "large", "secret").unwrap(), Arc::new(SystemClock));
    (agent.model.stream, agent.retry.retries) = (false, 0);
    send(agent).await
}

/// Connects to nothing, and notes where it was asked to.
#[derive(Default)]
struct Refuser(Mutex<Vec<(String, u16)>>);

impl Connector for Refuser {
    fn connect<'a>(&'a self, host: &'a str, port: u16) -> BoxFuture<'a, io::Result<Box<dyn Io>>> {
        self.0.lock().unwrap().push((host.to_owned(), port));
        Box::pin(async { Err(io::ErrorKind::ConnectionRefused.into()) })
    }
}

#[tokio::test]
async fn a_url_names_its_host_and_port() {
    for (url, host, port) in [("http://a", "a", 80), ("https://a/b", "a", 443), ("HTTP://[::1]:8/", "::1", 8)] {
        let refuser = Arc::new(Refuser::default());
        ask(Endpoint::new(url, refuser.clone()).unwrap()).await;
        assert_eq!(*refuser.0.lock().unwrap(), [(host.to_owned(), port)]);
    }
}

#[test]
fn unusable_urls_and_keys_are_refused() {
    for url in ["", "a:80", "/v1", "ftp://a", "http://a:99999", "http://u:p@a", "http://a?b", "http://a/#b"] {
        assert_eq!(Endpoint::new(url, Arc::new(Refuser::default())).err(), Some(ConfigError::Url(url.into())));
    }
    assert_eq!(Model::new(Server::default().endpoint(), Protocol::Chat, "m", "a\nb").err(), Some(ConfigError::ApiKey));
}

#[tokio::test]
#[expect(deprecated, reason = "the default provider is the one that the harness uses")]
async fn https_reaches_only_a_server_that_is_trusted() {
    let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let (certificate, key) =
        (identity.cert.der().clone(), PrivatePkcs8KeyDer::from(identity.signing_key.serialize_der()));
    let config = ServerConfig::builder().with_no_client_auth().with_single_cert(vec![certificate.clone()], key.into());
    let acceptor = TlsAcceptor::from(Arc::new(config.unwrap()));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let endpoint =
        Endpoint::new(&format!("https://{}", listener.local_addr().unwrap()), Arc::new(TcpConnector)).unwrap();
    let server = Server::answering([says("Hello")]);
    let serving = server.clone();
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            if let Ok(stream) = acceptor.accept(stream).await {
                serving.clone().serve(stream).await;
            }
        }
    });

    let failure = ask(endpoint.clone()).await.provider_failure().cloned().unwrap();
    assert_eq!(failure.kind, FailureKind::Connection);
    assert!(failure.message.contains("certificate"), "{failure}");
    assert_eq!(server.requests().len(), 0);

    let mut roots = RootCertStore::empty();
    roots.add(certificate).unwrap();
    let trusting = ClientConfig::builder().with_root_certificates(roots).with_no_client_auth();
    let endpoint = endpoint.with_tls(Arc::new(trusting));
    assert_eq!(ask(endpoint.clone()).await, Outcome::Completed("Hello".into()));

    // The connection that is kept alive was verified under the other configuration.
    let wary = ClientConfig::builder().with_root_certificates(RootCertStore::empty()).with_no_client_auth();
    assert!(ask(endpoint.with_tls(Arc::new(wary))).await.to_string().contains("certificate"));
}

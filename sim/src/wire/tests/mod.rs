//! Tests of the codecs, through the trait that the provider uses.

mod chat;
mod messages;
mod properties;
mod responses;

use hyper::HeaderMap;
use serde_json::{Value, json};

use super::*;

const PATHS: [&str; 3] = ["/v1/chat/completions", "/v1/responses", "/v1/messages"];

/// One protocol's endpoint, with what it holds.
struct Server {
    codec: &'static dyn Codec,
    headers: HeaderMap,
    stored: Stored,
}

impl Server {
    fn at(path: &str) -> Self {
        let codec = Protocol::codec_at(path).expect("the path is served");
        Self { codec, headers: HeaderMap::new(), stored: Stored::default() }
            .with("authorization", "Bearer key")
            .with("anthropic-version", "2026-10-21")
            .with("anthropic-beta", "other,message-threads-2026-08-12")
    }

    fn with(mut self, header: &'static str, value: &'static str) -> Self {
        self.headers.insert(header, value.parse().expect("the value is ASCII"));
        self
    }

    fn read<T>(&self, settings: &Value, look: impl FnOnce(Request) -> T) -> Result<T, ApiError> {
        self.codec.read(&self.headers, body(settings).as_bytes(), &self.stored).map(Arc::unwrap_or_clone).map(look)
    }

    /// The conversation that the model would see, a message to a line.
    fn conversation(&self, settings: &Value) -> Vec<String> {
        let line = |message: &Message| match message {
            Message::System(text) => format!("system {text}"),
            Message::User(text) => format!("user {text}"),
            Message::Assistant { text, calls } => {
                calls.iter().fold(format!("assistant {text}"), |line, call| format!("{line}[{}]", call.id))
            }
            Message::ToolResult { call_id, text, is_error: false } => format!("result {call_id} {text}"),
            Message::ToolResult { call_id, text, is_error: true } => format!("error {call_id} {text}"),
        };
        self.read(settings, |request| request.messages.iter().map(line).collect()).expect("the request is valid")
    }

    fn answer(&mut self, settings: &Value, reply: &Reply) -> Value {
        let body = body(settings);
        let request = self.codec.read(&self.headers, body.as_bytes(), &self.stored).expect("the request is valid");
        self.stored.remember(&request, reply);
        serde_json::from_slice(&self.codec.reply(&request, reply)).expect("a reply is JSON")
    }

    #[track_caller]
    fn assert_accepts(&self, settings: &Value) {
        assert_eq!(self.read(settings, |_| ()), Ok(()), "{settings}");
    }

    /// The refusal, as `STATUS PARAM CODE: MESSAGE`, contains `expected`.
    #[track_caller]
    fn assert_refuses(&self, settings: &Value, expected: &str) {
        let Err(error) = self.read(settings, |_| ()) else { panic!("accepted {settings}") };
        let ErrorReply { status, message, .. } = self.codec.error(&error);
        let refusal =
            format!("{status} {} {}: {message}", error.param.as_deref().unwrap_or("-"), error.code.unwrap_or("-"));
        assert!(refusal.contains(expected), "{settings}\n     got: {refusal}\nexpected: {expected}");
        assert_eq!(error.kind == ErrorKind::Unsupported, expected.contains("does not simulate"), "{refusal}");
    }
}

/// `settings` over a body that every protocol accepts.
fn body(settings: &Value) -> String {
    let base = json!({"model": "model", "max_tokens": 2000, "messages": [user("hi")], "input": "hi"});
    serde_json::to_string_pretty(&merged(base, settings)).expect("a value is JSON")
}

fn merged(mut base: Value, settings: &Value) -> Value {
    base.as_object_mut().expect("an object").extend(settings.as_object().expect("an object").clone());
    base
}

fn user(content: impl Into<Value>) -> Value {
    json!({"role": "user", "content": content.into()})
}

fn assistant(content: impl Into<Value>) -> Value {
    json!({"role": "assistant", "content": content.into()})
}

/// A reply that thinks, and then calls `refund` once for each of `call_ids`.
fn thoughtful(id: u64, call_ids: &[&str]) -> Reply {
    let arguments = r#"{"to":"é","amount":1250}"#;
    let call = |id: &&str| Call { id: (*id).into(), name: "refund".into(), arguments: arguments.into(), intent: 0 };
    let calls = call_ids.iter().map(call).collect();
    Reply { id, thinking: Some("hmm".into()), text: "ok".into(), calls, finish: Finish::ToolCalls, ..Reply::default() }
}

#[test]
fn a_request_without_a_key_is_a_401() {
    for path in PATHS {
        Server::at(path).with("authorization", "Bearer ").assert_refuses(&json!({}), "401");
    }
    Server::at(PATHS[2]).with("authorization", "").with("x-api-key", "key").assert_accepts(&json!({}));
}

#[test]
fn half_a_character_is_refused_even_in_a_field_that_is_not_read() {
    let cases = [
        (r"\ud83d", Some("no low surrogate in string: line 2 column 7 (char 8)")),
        (r"\uD83D\u0041", Some("no low surrogate")),
        (r"\ud83d\ud83d\ude00", Some("no low surrogate")),
        (r"\ude00", Some("no high surrogate")),
        (r"\\\ud83d", Some("no low surrogate")),
        (r"\ud83d\ude00\uD83D\uDE00", None),
        (r"\\ud83d \ud7ff", None),
    ];
    for (server, (text, expected)) in PATHS.into_iter().flat_map(|path| cases.map(|case| (Server::at(path), case))) {
        let body = body(&json!({})).replacen('{', &format!("{{\n\"é\": \"{text}\","), 1);
        let message = server.codec.read(&server.headers, body.as_bytes(), &server.stored).err().and_then(|e| e.message);
        assert_eq!(message.is_some(), expected.is_some(), "{text}: {message:?}");
        assert!(message.unwrap_or_default().contains(expected.unwrap_or_default()), "{text}");
    }
}

#[test]
fn a_reworded_error_differs_in_its_message_alone() {
    use ErrorKind::*;
    for codec in PATHS.into_iter().filter_map(Protocol::codec_at) {
        for kind in [BadRequest, ContextOverflow, Policy, BadKey, Timeout, RateLimit, Quota, Server, Overloaded] {
            let usual = codec.error(&ApiError::new(kind));
            let reworded = codec.error(&ApiError { message: Some("\"no\"".into()), ..ApiError::new(kind) });
            let mut expected: Value = serde_json::from_slice(&usual.body).expect("an error is JSON");
            assert_eq!(expected["error"]["message"], usual.message);
            expected["error"]["message"] = "\"no\"".into();
            assert_eq!(serde_json::from_slice::<Value>(&reworded.body).expect("an error is JSON"), expected);
            assert_eq!((usual.status, reworded.status), (kind.status(), kind.status()));
            assert_eq!(usual.message.contains("appears to violate our Usage Policy"), kind == Policy);
        }
    }
}

#[test]
fn each_protocol_has_its_own_way_to_ask_for_a_schema() {
    let format = json!({"type": "json_schema", "schema": true});
    let settings = [
        json!({"response_format": {"type": "json_schema", "json_schema": {"name": "answer", "schema": true}}}),
        json!({"text": {"format": format}}),
        json!({"output_config": {"format": format}}),
    ];
    for (path, settings) in PATHS.into_iter().zip(settings) {
        let schema = |settings| Server::at(path).read(settings, |request| request.answer_schema.map(String::from));
        assert_eq!(schema(&settings), Ok(Some("true".into())));
        assert_eq!(schema(&json!({})), Ok(None));
    }
}

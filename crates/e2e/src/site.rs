//! Serving the stand-in page on loopback, keeping the log that its tabs share, and sending them commands.

use std::net::{TcpListener, TcpStream};
use std::path::{Component, Path};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use serde::Deserialize;
use serde_json::{Value, json};
use tiny_http::{Header, Request, Response, Server};
use tungstenite::WebSocket;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/chatgpt");
const ANSWER_WITHIN: Duration = Duration::from_secs(90);

/// A message as the page got it.
#[derive(Clone, Debug, Deserialize)]
pub struct Message {
    /// Its text, without any chip.
    pub text: String,
    /// Where it was typed: `chat`, `work`, `codex`, or `person` for one that a case wrote.
    pub surface: String,
    /// The id of the chat that it went to.
    pub chat: i64,
    /// The model that was selected.
    pub model: Option<String>,
    /// The effort that was selected.
    pub effort: Option<String>,
    /// The connector whose chip went with it.
    pub connector: Option<String>,
    /// The files that had finished uploading.
    #[serde(default)]
    pub files: Vec<File>,
}

/// A file that went with a message.
#[derive(Clone, Debug, Deserialize, PartialEq, Eq)]
pub struct File {
    /// Its name.
    pub name: String,
    /// How many bytes the page could read.
    pub size: usize,
}

/// The page's own account of what has happened to it.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct State {
    /// Every message, oldest first.
    pub messages: Vec<Message>,
    /// Each press of Send, of Stop with its chat's id, and of an approval button.
    pub presses: Vec<String>,
    /// How often a chat was opened from the sidebar.
    pub visits: usize,
    /// Each time that the person's own tab lost the front or got input.
    pub disturbances: Vec<String>,
    /// How many pages are open.
    pub pages: usize,
    /// The text of each composer that is not empty, in any page.
    pub drafts: Vec<String>,
    /// `ChatGPT` or `Codex`. This and the rest are of the newest page.
    pub mode: String,
    /// The chat that is showing.
    pub chat: Option<i64>,
    /// How many of its exchanges are drawn.
    pub turns: usize,
    /// The name of what has the focus.
    pub focus: Option<String>,
    /// Whether a menu is open.
    pub menu_open: bool,
}

/// The events that `world.js` folds, since the last reset.
#[derive(Default)]
struct Log {
    events: Vec<Value>,
    last_number: u64,
    last_chat: i64,
}

impl Log {
    fn add(&mut self, mut event: Value) {
        if event["type"] == "reset" {
            (self.events, self.last_chat) = (Vec::new(), 0);
        }
        if matches!(event["type"].as_str(), Some("message" | "addChat")) && event["chat"].is_null()
        {
            self.last_chat += 1;
            event["chat"] = self.last_chat.into();
        }
        self.last_number += 1;
        event["number"] = self.last_number.into();
        event["at"] = json!(SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis());
        self.events.push(event);
    }

    fn of_type<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Value> {
        self.events.iter().filter(move |event| event["type"] == kind)
    }
}

/// The stand-in's server, which stops when this is dropped.
pub struct Site {
    server: Arc<Server>,
    log: Arc<Mutex<Log>>,
    control: TcpListener,
    /// Oldest first, with the number of the last command.
    pages: Mutex<(Vec<WebSocket<TcpStream>>, u64)>,
}

impl Site {
    /// Starts it on a free port.
    pub fn serve() -> Self {
        let installed = Path::new(FOLDER).join("node_modules").exists();
        assert!(installed, "run `npm ci` in fixtures/chatgpt, or use `cargo xtask e2e`");
        let listener = TcpListener::bind("127.0.0.1:0").expect("a free port");
        // Connections inherit this. Without it, each small answer waits 40 ms for an acknowledgement.
        #[cfg(unix)]
        rustix::net::sockopt::set_tcp_nodelay(&listener, true).unwrap();
        let server = Arc::new(Server::from_listener(listener, None).unwrap());
        let control = TcpListener::bind("127.0.0.1:0").expect("a free port");
        control.set_nonblocking(true).unwrap();
        let log = Arc::<Mutex<Log>>::default();
        let (requests, shared, port) =
            (server.clone(), log.clone(), control.local_addr().unwrap().port());
        std::thread::spawn(move || {
            for request in requests.incoming_requests() {
                let log = shared.clone();
                std::thread::spawn(move || respond(request, &log, port));
            }
        });
        Self { server, log, control, pages: Mutex::default() }
    }

    /// The address of one of its pages.
    pub fn url(&self, path: &str) -> String {
        format!("http://{}/{path}", self.server.server_addr())
    }

    /// Adds an event of that type to the log. Pages see it at their next command.
    pub(crate) fn log(&self, kind: &str, mut event: Value) {
        event["type"] = kind.into();
        self.log.lock().unwrap().add(event);
    }

    /// Every message that its pages were sent, oldest first.
    pub fn messages(&self) -> Vec<Message> {
        let log = self.log.lock().unwrap();
        log.of_type("message").map(|event| Message::deserialize(event).unwrap()).collect()
    }

    pub(crate) fn state(&self) -> State {
        let answers = self.call("state", Value::Null, false).1;
        let pages: Vec<_> = answers.iter().map(|page| State::deserialize(page).unwrap()).collect();
        let messages = self.messages();
        let log = self.log.lock().unwrap();
        let whats =
            |kind| log.of_type(kind).map(|it| it["what"].as_str().unwrap().into()).collect();
        State {
            messages,
            presses: whats("press"),
            visits: log.of_type("visit").count(),
            disturbances: whats("disturbance"),
            pages: pages.len(),
            drafts: pages.iter().flat_map(|page| page.drafts.clone()).collect(),
            ..pages.last().cloned().unwrap_or_default()
        }
    }

    /// Runs a command of `control.js` in the newest page, or in each. Gives its number, and the
    /// answers, oldest page first.
    pub(crate) fn call(
        &self,
        name: &str,
        parameters: Value,
        newest_only: bool,
    ) -> (u64, Vec<Value>) {
        let (pages, number) = &mut *self.pages.lock().unwrap();
        while let Ok((stream, _)) = self.control.accept() {
            stream.set_nonblocking(false).unwrap();
            stream.set_read_timeout(Some(ANSWER_WITHIN)).unwrap();
            pages.extend(tungstenite::accept(stream));
        }
        *number += 1;
        let command =
            json!({ "number": number, "name": name, "parameters": parameters }).to_string();
        let mut answers = Vec::new();
        for at in (0..pages.len()).rev() {
            let answer = pages[at].send(command.as_str().into()).and_then(|()| pages[at].read());
            match answer {
                Ok(tungstenite::Message::Text(text)) => {
                    let answer: Result<Value, String> = serde_json::from_str(&text).unwrap();
                    answers
                        .insert(0, answer.unwrap_or_else(|error| panic!("{name} failed: {error}")));
                    if newest_only {
                        break;
                    }
                }
                // Its tab was closed or reloaded.
                _ => drop(pages.remove(at)),
            }
        }
        (*number, answers)
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

fn respond(mut request: Request, log: &Mutex<Log>, control_port: u16) {
    let mut body = String::new();
    // A browser that was killed leaves its request cut short.
    if request.as_reader().read_to_string(&mut body).is_err()
        || body.len() != request.body_length().unwrap_or(0)
    {
        return;
    }
    let url = request.url().to_owned();
    let (path, after) = url[1..].split_once("?after=").unwrap_or((&url[1..], ""));
    let path = if path.is_empty() || path.starts_with("c/") { "index.html" } else { path };
    let text = match path {
        "control" => Some(json!({ "port": control_port }).to_string()),
        "log" => {
            let mut log = log.lock().unwrap();
            if let Ok(event) = serde_json::from_str(&body) {
                log.add(event);
            }
            let after = after.parse().unwrap_or(u64::MAX);
            let news = log.events.iter().filter(|event| event["number"].as_u64() > Some(after));
            Some(json!(news.collect::<Vec<_>>()).to_string())
        }
        path => {
            let is_inside =
                Path::new(path).components().all(|it| matches!(it, Component::Normal(_)));
            is_inside.then(|| std::fs::read_to_string(Path::new(FOLDER).join(path)).ok()).flatten()
        }
    };

    // As on the site, the browser keeps scripts and styles.
    let (kind, cache) = match path.rsplit_once('.') {
        Some((_, "js")) => ("text/javascript", "max-age=3600"),
        Some((_, "css")) => ("text/css", "max-age=3600"),
        Some((_, "html")) => ("text/html", "no-cache"),
        _ => ("application/json", "no-store"),
    };
    let status = if text.is_some() { 200 } else { 404 };
    let mut response = Response::from_string(text.unwrap_or_default()).with_status_code(status);
    for (name, value) in [("Content-Type", kind), ("Cache-Control", cache)] {
        response.add_header(Header::from_bytes(name, value).expect("an ASCII header"));
    }
    let _ = request.respond(response);
}

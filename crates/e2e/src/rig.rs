//! What a case works with: the page, the browser that shows it, and the driver under test.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use probridge_chat_ui::{App, ChatDriver, PROFILE_FILE, Role, Tree};
use probridge_core::driver::{
    ChatRef, DriverError, Observation, Outgoing, Reply, SendOutcome, UiDriver, Verified, Watch,
};
use probridge_core::model::same_name;
use probridge_core::{JobId, Target};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::runtime::Runtime;

use crate::browser::{Browser, Launch};
use crate::faults::{Faulty, SharedStage, Stage};
use crate::site::{Message, Site, State};

const PATIENCE: Duration = Duration::from_secs(90);
/// The stand-in is quick, and cases that expect nothing to happen wait these out.
const SHORTER_WAITS: &str = "wait_ms.step = 3000\nwait_ms.sent = 3000\nwait_ms.settle = 700
    wait_ms.catch_up = 200\nwait_ms.reply_end = 1000";

/// The page's own translations of labels whose present wording the profile has in English only.
const TRANSLATIONS: &str = "[labels]
    main_composer = { es = 'Pregunta a ChatGPT', zh = '询问 ChatGPT' }
    work_toggle = { es = 'Trabajo', zh = '工作' }
    chat_toggle.zh = '聊天'";

/// Whether the tree of that process has a node of that name near its top.
type TreeHas = Box<dyn FnMut(u32, &str) -> bool>;
type MakeDriver = Box<dyn Fn(&Path, &SharedStage) -> Arc<dyn UiDriver>>;

/// The page, its browser and a driver.
pub struct Rig {
    /// The driver under test, made afresh by [`Rig::begin`].
    pub driver: Arc<dyn UiDriver>,
    pub(crate) stage: SharedStage,
    make_driver: MakeDriver,
    tree_has: TreeHas,
    launch: Launch,
    /// The browser's user data folder.
    profile: TempDir,
    state_dir: TempDir,
    overrides: String,
    pub(crate) site: Site,
    runtime: Runtime,
}

/// Polls until `probe` gives something, and panics if it never does.
pub fn eventually<R>(what: &str, mut probe: impl FnMut() -> Option<R>) -> R {
    let start = Instant::now();
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(30));
    }
}

/// A message for a new job with the default target.
pub fn new_job(task: &str) -> Outgoing {
    let job = JobId::random();
    let text = format!("{}{job}\n\n{task}", Outgoing::OPENING);
    Outgoing { job, text, target: Target::default(), parent: None, uploads: Vec::new() }
}

/// A follow-up to a message, whose chat had that title.
pub fn followup(parent: &Outgoing, title: Option<&str>) -> Outgoing {
    let parent = ChatRef { job: parent.job.clone(), title: title.map(Into::into) };
    Outgoing { parent: Some(parent), ..new_job("And then?") }
}

impl Rig {
    pub(crate) fn new<T: Tree + 'static>(
        launch: Launch,
        make_tree: impl Fn(PathBuf) -> T + Clone + Send + Sync + 'static,
    ) -> Self {
        let profile = tempfile::tempdir().unwrap();
        let folder = profile.path().to_owned();
        let make_tree = move || make_tree(folder.clone());
        let mut tree = make_tree();
        let make_driver: MakeDriver = Box::new(move |state_dir, stage| {
            let in_background = stage.get().in_background;
            let (make, stage) = (make_tree.clone(), stage.clone());
            if in_background {
                let faulty = move || Faulty::<T, true>::new(make(), stage.clone());
                Arc::new(ChatDriver::new("under-test", state_dir, faulty))
            } else {
                let faulty = move || Faulty::<T, false>::new(make(), stage.clone());
                Arc::new(ChatDriver::new("under-test", state_dir, faulty))
            }
        });
        let (stage, state_dir) = (SharedStage::default(), tempfile::tempdir().unwrap());
        Self {
            driver: make_driver(state_dir.path(), &stage),
            tree_has: Box::new(move |pid, name| has_node(&mut tree, pid, name).unwrap_or(false)),
            make_driver,
            stage,
            launch,
            profile,
            state_dir,
            overrides: String::new(),
            site: Site::serve(),
            runtime: Runtime::new().unwrap(),
        }
    }

    /// Whether the driver works in a browser, as opposed to the desktop app.
    pub fn in_browser(&self) -> bool {
        self.launch != Launch::App
    }

    /// Starts over with a new driver and an empty page. `switches` are those in `world.js`.
    pub fn begin(&mut self, switches: Value) {
        if matches!(self.launch, Launch::Asking | Launch::Off) {
            self.restart_browser(Launch::Open);
        }
        let browser = self.stage.get().browser.take();
        *self.stage.get() = Stage { browser, ..Stage::default() };
        self.state_dir = tempfile::tempdir().unwrap();
        self.overrides = TRANSLATIONS.into();
        self.ensure_browser();
        self.restart_driver();
        if self.in_browser() {
            self.close_tabs();
        }
        self.site.log("reset", json!({}));
        self.page("relaunch", switches);
    }

    /// Kills the browser.
    pub fn quit_browser(&self) {
        self.stage.get().browser = None;
    }

    /// Kills the browser if it is running, and starts it in that way.
    pub fn restart_browser(&mut self, launch: Launch) {
        self.quit_browser();
        self.launch = launch;
        self.ensure_browser();
    }

    /// Closes each of ChatGPT's tabs.
    pub fn close_tabs(&self) {
        self.with_browser(Browser::close_tabs);
    }

    /// Reloads each of ChatGPT's tabs.
    pub fn reload_tabs(&self) {
        self.with_browser(Browser::reload_tabs);
    }

    pub(crate) fn with_browser<R>(&self, act: impl FnOnce(&mut Browser) -> R) -> R {
        act(self.stage.get().browser.as_mut().expect("the browser is running"))
    }

    /// The browser's user data folder.
    pub fn browser_profile(&self) -> &Path {
        self.profile.path()
    }

    /// Replaces the driver with one that remembers nothing, as when the daemon restarts.
    pub fn restart_driver(&mut self) {
        self.driver = (self.make_driver)(self.state_dir.path(), &self.stage);
    }

    /// The state folder, whose profile points any driver at this browser alone.
    pub fn state_dir(&self) -> &Path {
        self.state_dir.path()
    }

    /// The browser's process.
    pub fn pid(&self) -> u32 {
        self.with_browser(|browser| browser.pid())
    }

    /// Sets the lines of the driver's profile overrides.
    pub fn override_profile(&mut self, lines: &str) {
        self.overrides = lines.into();
        let app = format!("pid = {}, url = '{}'", self.pid(), self.site.url(""));
        let text = format!("app = {{ {app} }}\n{SHORTER_WAITS}\n{lines}");
        // Renamed into place, so that a driver never reads a profile without the process.
        let draft = self.state_dir().join("profile.tmp");
        std::fs::write(&draft, text).unwrap();
        std::fs::rename(draft, self.state_dir().join(PROFILE_FILE)).unwrap();
    }

    fn ensure_browser(&mut self) {
        let url = self.site.url(if self.in_browser() { "other-site.html" } else { "index.html" });
        let open = || Browser::open(self.launch, self.profile.path(), &url, None);
        self.stage.get().browser.get_or_insert_with(open);
        self.override_profile(&self.overrides.clone());
    }

    /// Ends any fault, and starts the browser again if it was killed.
    pub fn recover(&mut self) {
        self.stage.get().active = None;
        self.ensure_browser();
        self.page("set", json!({}));
    }

    /// Changes the account with one of the events in `world.js`, or plays the person with one of
    /// the commands in `control.js`. Returns once the tree shows the effect.
    pub fn page(&mut self, name: &str, arguments: Value) {
        let command = match name {
            "set" | "relaunch" => {
                self.site.log("set", json!({ "switches": arguments }));
                if name == "set" { "sync" } else { name }
            }
            "message" | "addChat" | "rename" | "delete" | "reply" => {
                for _ in 0..arguments["count"].as_u64().unwrap_or(1) {
                    self.site.log(name, arguments.clone());
                }
                "sync"
            }
            _ => name,
        };
        let is_the_persons = !matches!(command, "sync" | "relaunch");
        let number = eventually("a page", || {
            let (number, answers) = self.site.call(command, arguments.clone(), is_the_persons);
            (!answers.is_empty() || (self.in_browser() && !is_the_persons)).then_some(number)
        });
        if !self.in_browser() {
            let (pid, mark) = (self.pid(), format!("command {number}"));
            eventually("the tree to catch up", || (self.tree_has)(pid, &mark).then_some(()));
        }
    }

    /// The page's account of itself.
    pub fn state(&self) -> State {
        self.site.state()
    }

    /// Every message that the page was sent, oldest first.
    pub fn messages(&self) -> Vec<Message> {
        self.site.messages()
    }

    /// Runs a future to its end.
    pub fn block_on<R>(&self, future: impl Future<Output = R>) -> R {
        self.runtime.block_on(future)
    }

    /// One attempt to send, as the engine makes it.
    pub fn attempt(&self, outgoing: &Outgoing) -> SendOutcome {
        self.attempt_verified(outgoing).0
    }

    fn attempt_verified(&self, outgoing: &Outgoing) -> (SendOutcome, Option<Verified>) {
        self.block_on(async {
            let outcome = match self.driver.prepare(outgoing).await {
                Ok(verified) => (self.driver.send(outgoing).await, Some(verified)),
                Err(error) => (SendOutcome::NotLanded(error), None),
            };
            self.driver.release().await;
            outcome
        })
    }

    /// Sends, and checks by the page's count that it arrived once, as it was meant to and as the
    /// driver said.
    #[track_caller]
    pub fn deliver(&self, outgoing: &Outgoing) -> Message {
        let (outcome, verified) = self.attempt_verified(outgoing);
        assert!(matches!(outcome, SendOutcome::Landed { .. }), "{outcome:?}");
        let message = self.received(outgoing).expect("the page got the message");
        let Verified { model, effort } = verified.expect("it was prepared");
        assert_eq!((&message.model, &message.effort), (&Some(model), &Some(effort)));
        message
    }

    /// The page's copy of a message. Panics if it came twice, altered, outside Chat, or with
    /// another model than was named. Which is the latest is for the case to say.
    #[track_caller]
    pub fn received(&self, outgoing: &Outgoing) -> Option<Message> {
        let mut copies = self.messages();
        copies.retain(|message| JobId::first_in(&message.text).as_ref() == Some(&outgoing.job));
        assert!(copies.len() <= 1, "sent more than once: {copies:?}");
        let message = copies.pop()?;
        assert_eq!(
            (message.text.trim_end(), &*message.surface),
            (outgoing.text.trim_end(), "chat")
        );
        let Target { model, effort, .. } = &outgoing.target;
        assert!(
            model == "latest" || same_name(message.model.as_ref().unwrap(), model),
            "{message:?}"
        );
        assert_eq!(message.effort.as_ref(), Some(effort));
        Some(message)
    }

    /// Tries to send, checks that Send was not even pressed, and gives the reason.
    #[track_caller]
    pub fn refused(&self, outgoing: &Outgoing) -> DriverError {
        let presses = self.state().presses;
        let SendOutcome::NotLanded(error) = self.attempt(outgoing) else { panic!("it was sent") };
        let state = self.state();
        assert_eq!(state.presses, presses, "after {error}");
        assert!(!state.drafts.iter().any(|it| it.contains(outgoing.job.as_str())), "{state:?}");
        error
    }

    /// One look at a job's chat.
    #[track_caller]
    pub fn observe(&self, job: &JobId, revisit: bool) -> Observation {
        let watch =
            Watch { chat: ChatRef { job: job.clone(), title: None }, revisit, read_reply: true };
        let observation = self.block_on(self.driver.observe(&watch)).unwrap();
        if revisit {
            self.block_on(self.driver.release());
        }
        observation
    }

    /// The first look at a showing chat that finds its reply over, or waiting.
    pub fn outcome(&self, job: &JobId) -> Reply {
        eventually("the reply to end", || {
            Some(self.observe(job, false).reply)
                .filter(|reply| !matches!(reply, Reply::Responding | Reply::Hidden))
        })
    }
}

/// Searches the window down to just inside its page.
fn has_node(tree: &mut impl Tree, pid: u32, name: &str) -> Result<bool, DriverError> {
    let (bundle_id, name_of_app, url) = Default::default();
    if !tree.attach(&App { bundle_id, name: name_of_app, url, pid: Some(pid) })? {
        return Ok(false);
    }
    // A display that has just started, or a key that started the suite, looks like a person.
    if tree.presence()?.idle < Duration::from_secs(3) {
        return Ok(false);
    }
    let (mut level, mut levels_left) = (tree.windows()?, 40);
    while !level.is_empty() && levels_left > 0 {
        let read = tree.read(&level)?.into_iter().zip(level);
        let mut nodes: Vec<_> =
            read.filter_map(|(facts, element)| Some((facts?, element))).collect();
        if nodes.iter().any(|(facts, _)| facts.name == name) {
            return Ok(true);
        }
        if nodes.iter().any(|(facts, _)| facts.role == Role::Document) {
            nodes.retain(|(facts, _)| facts.role == Role::Document);
            levels_left = 3;
        }
        let parents: Vec<_> =
            nodes.into_iter().map(|(facts, it)| (it, 0..facts.child_count)).collect();
        level = tree.children(&parents)?.concat();
        levels_left -= 1;
    }
    Ok(false)
}

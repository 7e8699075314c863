//! The real `probridge` binary, with a scratch home whose driver can only reach the rig's browser.

use probridge_chat_ui::PROFILE_FILE;
use probridge_e2e::{Rig, eventually};
use probridge_testkit::Scratch;
use serde_json::{Value, json};

pub struct ProBridge {
    pub scratch: Scratch,
    /// The lines of `config.toml` that choose the driver.
    driver: String,
}

impl ProBridge {
    pub fn beside(rig: &mut Rig, switches: Value) -> Self {
        rig.begin(switches);
        let tests = std::env::current_exe().unwrap();
        let built = || tests.ancestors().nth(2).unwrap().join("probridge");
        let binary = std::env::var_os("PROBRIDGE_E2E_BINARY").map_or_else(built, Into::into);
        assert!(binary.exists(), "{binary:?} is missing: use `cargo xtask e2e`, which builds it");
        let driver = match rig.in_browser() {
            true => format!("driver = 'browser'\nbrowser_profile = {:?}", rig.browser_profile()),
            false if cfg!(target_os = "linux") => "driver = 'atspi'".into(),
            false => "driver = 'auto'".into(),
        };
        let this = Self { scratch: Scratch::with_binary(binary), driver };
        // First, so that the daemon can only ever drive the rig's page.
        let profile = this.scratch.state().path().join(PROFILE_FILE);
        std::fs::copy(rig.state_dir().join(PROFILE_FILE), profile).unwrap();
        this.configure("");
        this
    }

    pub fn configure(&self, settings: &str) {
        self.scratch.configure(&format!("{}\n{settings}", self.driver));
    }

    pub fn run(&self, arguments: &[&str]) -> Value {
        let mut command = self.scratch.command(&[arguments, &["--json"]].concat());
        command.envs(std::env::var_os("DISPLAY").map(|display| ("DISPLAY", display)));
        let output = command.output().unwrap();
        serde_json::from_slice(&output.stdout)
            .unwrap_or_else(|_| panic!("{arguments:?}: {output:?}"))
    }

    pub fn ask(&self, arguments: &[&str]) -> String {
        let started = self.run(&[&["ask", "--no-wait"], arguments].concat());
        started["jobId"].as_str().unwrap_or_else(|| panic!("{started}")).into()
    }

    /// The job's status once the field at `pointer` has that value.
    pub fn until(&self, job: &str, pointer: &str, value: &str) -> Value {
        eventually(&format!("{pointer} to be {value}"), || {
            let status = self.run(&["show", job]);
            assert_ne!(status["state"], "failed", "{status}");
            std::thread::sleep(std::time::Duration::from_millis(100));
            (status.pointer(pointer) == Some(&json!(value))).then_some(status)
        })
    }
}

//! Each host learns of ProBridge from `probridge setup` alone, and uses its default model if it has
//! one. Its flags and variables here only point it at the scripted model and approve tool calls.

use std::sync::atomic::Ordering;

use probridge_core::JobId;
use serde_json::{Value, json};
use tokio::process::Command;

use crate::apis::serve;
use crate::model::{Model, Script};
use crate::user::{User, binary, hold, output_of};

/// Waiting may cost one model request for each 25 minutes.
const SECONDS_PER_REQUEST: u64 = 25 * 60;

const REPORT: &str = "The cache key omits the locale.";
const PROMPT: &str = "Ask ChatGPT Pro.";
const FAKE_KEY: &str = "not-a-real-key";

#[tokio::test]
#[ignore = "needs Codex; run by cargo xtask interop"]
async fn codex() {
    let user = User::new().await;
    let notes = set_up(&user, "codex").await["notes"].to_string();
    let approval = notes.split('`').find_map(|code| code.strip_prefix("-c ")).unwrap();
    let session = |url: &str| {
        let mut command = user.command("codex");
        let provider = format!(
            r#"model_providers.scripted={{name="scripted",base_url="{url}/v1",wire_api="responses",env_key="FAKE_KEY"}}"#
        );
        command.args(["exec", "-c", "model_provider=scripted", "-c", &provider, PROMPT]);
        command.env("FAKE_KEY", FAKE_KEY);
        command
    };

    // Set-up does not approve anything for the user.
    let refusal = output_of(&mut session(&serve(&Model::new(Script::Start)).await)).await;
    assert!(refusal.contains("approval") && JobId::first_in(&refusal).is_none(), "{refusal}");

    starts_a_job_and_gets_its_report(&user, |url| {
        let mut command = session(url);
        command.args(["-c", approval]);
        command
    })
    .await;
}

#[tokio::test]
#[ignore = "needs Claude Code; run by cargo xtask interop"]
async fn claude_code() {
    let user = User::new().await;
    set_up(&user, "claude-code").await;
    starts_a_job_and_gets_its_report(&user, |url| claude_code_session(&user, url)).await;
}

pub fn claude_code_session(user: &User, url: &str) -> Command {
    let mut command = user.command("claude");
    command.args(["--print", PROMPT, "--allowedTools", "mcp__probridge"]).envs([
        ("ANTHROPIC_BASE_URL", url),
        ("ANTHROPIC_API_KEY", FAKE_KEY),
        ("ENABLE_TOOL_SEARCH", "false"),
        ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
    ]);
    command
}

#[tokio::test]
#[ignore = "needs OpenCode; run by cargo xtask interop"]
async fn opencode() {
    let user = User::new().await;
    user.write(".config/opencode/opencode.json", r#"{ "autoupdate": {env:AUTOUPDATE} }"#);
    set_up(&user, "opencode").await;
    starts_a_job_and_gets_its_report(&user, |url| {
        let config = json!({ "provider": { "scripted": {
            "npm": "@ai-sdk/anthropic",
            "options": { "baseURL": format!("{url}/v1"), "apiKey": FAKE_KEY },
            "models": { "scripted": {} },
        } } });
        let mut command = user.command("opencode");
        command.args(["run", "--model", "scripted/scripted", PROMPT]).envs([
            ("OPENCODE_CONFIG_CONTENT", &config.to_string()[..]),
            ("OPENCODE_DISABLE_MODELS_FETCH", "1"),
            ("AUTOUPDATE", "false"),
        ]);
        command
    })
    .await;
}

#[tokio::test]
#[ignore = "needs Gemini CLI; run by cargo xtask interop"]
async fn gemini() {
    let user = User::new().await;
    let signed_in = json!({ "security": { "auth": { "selectedType": "gemini-api-key" } } });
    user.write(".gemini/settings.json", &signed_in.to_string());
    set_up(&user, "gemini").await;
    starts_a_job_and_gets_its_report(&user, |url| {
        let mut command = user.command("gemini");
        command.args(["--skip-trust", "--allowed-tools", "mcp_probridge_*", "--prompt", PROMPT]);
        command.envs([("GOOGLE_GEMINI_BASE_URL", url), ("GEMINI_API_KEY", FAKE_KEY)]);
        command
    })
    .await;
}

async fn set_up(user: &User, host: &str) -> Value {
    let setup = user.probridge(&["setup", "--yes"]).await;
    let steps = setup["changes"].as_array().unwrap();
    assert!(steps.iter().any(|step| step["what"] == host && step["action"] == "added"), "{setup}");
    assert!(user.probridge(&["daemon", "status"]).await["pid"].is_null());
    setup
}

async fn starts_a_job_and_gets_its_report(user: &User, session: impl Fn(&str) -> Command) {
    let answer = output_of(&mut session(&serve(&Model::new(Script::Start)).await)).await;
    let job = JobId::first_in(&answer).unwrap_or_else(|| panic!("no job id in: {answer}"));

    // The host has exited. The daemon that it started has not, and still has the job.
    let daemon = user.probridge(&["daemon", "status"]).await["pid"].clone();
    assert!(daemon.is_u64(), "the daemon died with the host");
    assert_eq!(user.probridge(&["next"]).await["jobId"], job.as_str());
    assert_eq!(user.probridge(&["show", job.as_str()]).await["workspace"], json!(user.project));

    let model = Model::new(Script::Wait(job.clone()));
    let mut second_session = session(&serve(&model).await);
    let person = async {
        model.began_waiting().await;
        let before = model.requests.load(Ordering::Relaxed);
        tokio::time::sleep(hold()).await;
        let spent = model.requests.load(Ordering::Relaxed) - before;
        assert_eq!(spent, hold().as_secs() / SECONDS_PER_REQUEST, "model requests while waiting");
        let mut reply = user.command(binary());
        let answer = std::fs::File::open(user.write("answer.txt", REPORT)).unwrap();
        output_of(reply.args(["reply", job.as_str()]).stdin(answer)).await;
        std::future::pending().await
    };
    let answer = tokio::select! {
        answer = output_of(&mut second_session) => answer,
        never = person => never,
    };
    assert!(answer.contains(REPORT), "{answer}");
    assert_eq!(user.probridge(&["daemon", "status"]).await["pid"], daemon);

    // The host has had its config open twice, and may have rewritten it.
    user.probridge(&["doctor"]).await;
    user.probridge(&["uninstall", "--yes"]).await;
    assert!(user.probridge(&["daemon", "status"]).await["pid"].is_null());
}

//! The MCP project's own checks.

use std::path::Path;
use std::process::Stdio;

use serde_json::Value;
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::user::{User, binary, output_of};

/// The other scenarios call the fixture tools, prompts and resources of the suite's own test server.
const SCENARIOS: [(&str, &[&str]); 2] = [
    ("2025-11-25", &["server-initialize", "ping", "tools-list", "dns-rebinding-protection"]),
    (
        "2026-07-28",
        &[
            "server-stateless",
            "tools-list",
            "caching",
            "http-header-validation",
            "dns-rebinding-protection",
        ],
    ),
];

#[tokio::test]
#[ignore = "needs the conformance suite; run by cargo xtask interop"]
async fn the_connector_passes_the_conformance_scenarios_in_both_eras() {
    let user = User::new().await;
    let mut connector = user.command(binary());
    connector.args(["connector", "--http", "127.0.0.1:0", "--json"]).stdout(Stdio::piped());
    let mut connector = connector.spawn().unwrap();
    let first_line = BufReader::new(connector.stdout.take().unwrap()).lines().next_line().await;
    let serving: Value = serde_json::from_str(&first_line.unwrap().unwrap()).unwrap();
    let field = |name: &str| serving[name].as_str().unwrap();
    let here = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/interop");

    for (version, scenarios) in SCENARIOS {
        for scenario in scenarios {
            let mut suite = user.command("conformance");
            suite.args([
                "server",
                "--url",
                field("url"),
                "--spec-version",
                version,
                "--scenario",
                scenario,
            ]);
            suite.arg("--expected-failures").arg(here.join("expected-failures.yml"));
            suite.env("NODE_OPTIONS", format!("--require {:?}", here.join("add-secret.cjs")));
            suite.env("SECRET_HEADER", field("header"));
            suite.env("SECRET", std::fs::read_to_string(field("secretFile")).unwrap());
            let output = output_of(&mut suite).await;
            // A scenario that does not apply to a version is skipped with success.
            assert!(output.contains("Passed: ") && !output.contains("Passed: 0/"), "{output}");
        }
    }
}

#[tokio::test]
#[ignore = "needs the Inspector; run by cargo xtask interop"]
async fn both_servers_pass_the_inspector_s_strict_check_in_both_eras() {
    let user = User::new().await;
    for (server, tool) in [("mcp", "gpt56_pro_start"), ("connector", "list_workspaces")] {
        for era in ["legacy", "modern"] {
            let mut inspector = user.command("mcp-inspector");
            inspector.arg("--cli").arg(binary()).args([
                server,
                "--method",
                "tools/list",
                "--strict",
            ]);
            inspector.args(["--protocol-era", era, "--format", "json"]);
            let listed: Value = serde_json::from_str(&output_of(&mut inspector).await).unwrap();
            assert_eq!(listed["result"]["tools"][0]["name"], tool);
            // Warnings leave the exit status at 0, and are listed beside the result.
            assert_eq!(listed.as_object().unwrap().len(), 1, "{listed:#}");
        }
    }
}

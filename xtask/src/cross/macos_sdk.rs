//! Linker stubs that stand in for Apple's SDK, which may not be used on Linux.
//!
//! Zig ships the stub of libSystem. Each framework's stub lists the symbols that its `objc2-*`
//! crate declares. Those crates are generated from Apple's headers, so a misspelt function or a
//! missing framework fails the link as it would on a Mac.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Context;
use regex::Regex;
use serde_json::Value;
use xshell::{Shell, cmd};

const FRAMEWORK_CRATES_VERSION: &str = "0.3.2";
/// Every framework that the binary links, with its crate.
const FRAMEWORKS: [(&str, &str); 10] = [
    ("Accessibility", "objc2-accessibility"),
    ("AppKit", "objc2-app-kit"),
    ("ApplicationServices", "objc2-application-services"),
    ("CoreFoundation", "objc2-core-foundation"),
    ("CoreGraphics", "objc2-core-graphics"),
    ("CoreServices", "objc2-core-services"),
    ("Foundation", "objc2-foundation"),
    ("IOKit", "objc2-io-kit"),
    ("Security", "objc2-security"),
    ("ServiceManagement", "objc2-service-management"),
];

pub(super) fn generate(sh: &Shell, cargo: &Path, zig: &Path, sdk: &Path) -> anyhow::Result<()> {
    let libraries = sdk.join("usr/lib");
    let system = sh.read_file(zig_libraries(sh, zig)?.join("libc/darwin/libSystem.tbd"))?;
    // On macOS, libc and libm are links to libSystem.
    for name in ["System", "c", "m"] {
        sh.write_file(libraries.join(format!("lib{name}.tbd")), &system)?;
    }
    // The libc crate links it, and nothing calls it.
    sh.write_file(libraries.join("libiconv.tbd"), stub("/usr/lib/libiconv.2.dylib", []))?;

    let metadata = fetch_crates(sh, cargo, &sdk.join("crates"))?;
    let runtime = symbols_under(sh, &source_of(&metadata, "objc2")?.join("ffi"))?;
    sh.write_file(libraries.join("libobjc.tbd"), stub("/usr/lib/libobjc.A.dylib", runtime))?;
    for (name, package) in FRAMEWORKS {
        let path = format!("System/Library/Frameworks/{name}.framework/{name}");
        let symbols = symbols_under(sh, &source_of(&metadata, package)?)?;
        sh.write_file(sdk.join(format!("{path}.tbd")), stub(&format!("/{path}"), symbols))?;
    }
    Ok(())
}

fn zig_libraries(sh: &Shell, zig: &Path) -> anyhow::Result<PathBuf> {
    let settings = cmd!(sh, "{zig} env").read()?;
    let found = Regex::new(r#"lib_dir"?\s*[=:]\s*"([^"]+)""#)?.captures(&settings);
    Ok(sh.current_dir().join(&found.context("`zig env` names no lib_dir")?[1]))
}

/// Has Cargo download the frameworks' crates, most of which the workspace does not use.
fn fetch_crates(sh: &Shell, cargo: &Path, folder: &Path) -> anyhow::Result<Value> {
    let dependencies = FRAMEWORKS.map(|(_, package)| {
        format!(
            "{package} = {{ version = '={FRAMEWORK_CRATES_VERSION}', default-features = false }}\n"
        )
    });
    let manifest = folder.join("Cargo.toml");
    let package = "[workspace]\n[package]\nname = 'frameworks'\nedition = '2024'\n[dependencies]\n";
    sh.write_file(&manifest, format!("{package}{}", dependencies.concat()))?;
    sh.write_file(folder.join("src/lib.rs"), "")?;
    let metadata = cmd!(sh, "{cargo} metadata --format-version 1 --manifest-path {manifest}");
    Ok(serde_json::from_str(&metadata.read()?)?)
}

fn source_of(metadata: &Value, package: &str) -> anyhow::Result<PathBuf> {
    let mut packages = metadata["packages"].as_array().into_iter().flatten();
    let found = packages.find(|it| it["name"] == package);
    let manifest = found.and_then(|it| it["manifest_path"].as_str());
    Ok(Path::new(manifest.with_context(|| format!("no {package}"))?).with_file_name("src"))
}

fn symbols_under(sh: &Shell, path: &Path) -> anyhow::Result<BTreeSet<String>> {
    let mut symbols = BTreeSet::new();
    for entry in sh.read_dir(path)? {
        if entry.is_dir() {
            symbols.extend(symbols_under(sh, &entry)?);
        } else if entry.extension().is_some_and(|it| it == "rs") {
            symbols.extend(declared_symbols(&sh.read_file(entry)?));
        }
    }
    Ok(symbols)
}

/// The functions and statics in a file's `extern` blocks.
fn declared_symbols(source: &str) -> Vec<String> {
    static DECLARATION: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(?:pub(?:\(crate\))? )?(?:fn|static(?: mut)?) (\w+)").expect("it is valid")
    });
    let mut in_extern_block = false;
    let mut symbols = Vec::new();
    for line in source.lines().map(str::trim).filter(|line| !line.starts_with("//")) {
        if line.ends_with('{') || line == "}" {
            in_extern_block = line.starts_with("extern") && !line.contains("fn ");
        } else if in_extern_block && let Some(found) = DECLARATION.captures(line) {
            symbols.push(found[1].into());
        }
    }
    symbols
}

fn stub(install_name: &str, symbols: impl IntoIterator<Item = String>) -> String {
    let symbols: Vec<_> = symbols.into_iter().map(|name| format!("'_{name}'")).collect();
    format!(
        "--- !tapi-tbd\ntbd-version: 4\ntargets: [ arm64-macos ]\ninstall-name: '{install_name}'\n\
         exports:\n  - targets: [ arm64-macos ]\n    symbols: [ {} ]\n...\n",
        symbols.join(", ")
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_declarations_in_extern_blocks_are_symbols() {
        let source = r#"
            pub unsafe extern "C-unwind" fn wrapper() -> u8 {
                extern "C-unwind" {
                    fn Inner(
                        callback: Option<unsafe extern "C-unwind" fn(u8)>,
                    ) -> u8;
                }
                static LOCAL: u8 = 1;
            }
            extern "C" {
                /// A static string.
                pub static kConstant: &'static CFString;
                pub static mut gState: u8;
            }
            fn in_a_trait(&self);
        "#;
        assert_eq!(declared_symbols(source), ["Inner", "kConstant", "gState"]);
    }
}

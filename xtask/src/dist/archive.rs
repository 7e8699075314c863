use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::Context;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use sha2::{Digest, Sha256};
use xshell::{Shell, cmd};

/// Each shell, and the file name that it looks for.
const COMPLETIONS: [(&str, &str); 4] = [
    ("bash", "probridge.bash"),
    ("zsh", "_probridge"),
    ("fish", "probridge.fish"),
    ("powershell", "_probridge.ps1"),
];

/// Writes `<name>.tar.gz` and its checksum file into `folder`. Entries carry no owner.
pub fn pack(sh: &Shell, binary: &Path, name: &str, folder: &Path) -> anyhow::Result<PathBuf> {
    let binary_name = binary.file_name().context("no file name")?.to_string_lossy().into_owned();
    let mut files = vec![(binary_name, 0o755, sh.read_binary_file(binary)?)];
    for path in cmd!(sh, "git ls-files README.md CHANGELOG.md LICENSE docs").read()?.lines() {
        files.push((path.into(), 0o644, sh.read_binary_file(path)?));
    }
    for (shell, file) in COMPLETIONS {
        let script = cmd!(sh, "{binary} completions {shell}").output()?.stdout;
        files.push((format!("completions/{file}"), 0o644, script));
    }
    crate::tidy::check(files.iter().map(|(path, _, bytes)| (&path[..], &bytes[..])))?;

    let committed_at = cmd!(sh, "git log -1 --format=%ct").read()?.parse()?;
    let mut tar = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::best()));
    for (path, mode, bytes) in &files {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        header.set_mode(*mode);
        header.set_mtime(committed_at);
        header.set_uid(0);
        header.set_gid(0);
        tar.append_data(&mut header, format!("{name}/{path}"), &bytes[..])?;
    }
    let bytes = tar.into_inner()?.finish()?;
    let digest = hex::encode(Sha256::digest(&bytes));
    let path = folder.join(format!("{name}.tar.gz"));
    sh.write_file(&path, bytes)?;
    sh.write_file(path.with_added_extension("sha256"), format!("{digest}  {name}.tar.gz\n"))?;
    Ok(path)
}

pub fn unpack(archive: &Path, folder: &Path) -> anyhow::Result<()> {
    Ok(tar::Archive::new(GzDecoder::new(File::open(archive)?)).unpack(folder)?)
}

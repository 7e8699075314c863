//! A real browser, against servers that each test starts.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use probridge_config::Config;
use probridge_connector::screenshot::{Browser, LoopbackUrl, Shot, Viewport};
use probridge_core::Problem;
use probridge_sandbox::Host;

const PATIENCE: Duration = Duration::from_secs(90);

/// Serves what `answer` gives for each path, or never answers. Gives its URL and its count of visits.
fn serve(
    ip: &str,
    answer: impl Fn(&str) -> Option<String> + Send + Sync + 'static,
) -> (String, Arc<AtomicUsize>) {
    let listener = TcpListener::bind((ip, 0)).unwrap();
    let (url, visits) =
        (format!("http://{}", listener.local_addr().unwrap()), Arc::new(AtomicUsize::new(0)));
    let (answer, counter) = (Arc::new(answer), visits.clone());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            counter.fetch_add(1, Ordering::SeqCst);
            let answer = answer.clone();
            std::thread::spawn(move || {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                match head.first().and_then(|line| answer(line.split(' ').nth(1)?)) {
                    Some(response) => drop(stream.write_all(response.as_bytes())),
                    None => drop(std::io::copy(&mut stream, &mut std::io::sink())),
                }
            });
        }
    });
    (url, visits)
}

fn html(status: u16, body: &str) -> Option<String> {
    Some(format!("HTTP/1.0 {status} X\r\nContent-Type: text/html; charset=utf-8\r\n\r\n{body}"))
}

fn redirect(to: &str) -> Option<String> {
    Some(format!("HTTP/1.0 302 Found\r\nLocation: {to}\r\n\r\n"))
}

fn capture_with(config: &Config, url: &str, limit: Duration) -> Result<Shot, Problem> {
    let viewport = Viewport::new(Some(400), Some(300))?;
    Ok(Browser::find(&Host::current(), config)?.capture(
        &LoopbackUrl::parse(url)?,
        viewport,
        limit,
    )?)
}

fn capture(url: &str) -> Result<Shot, Problem> {
    capture_with(&Config::default(), url, PATIENCE)
}

#[test]
#[ignore = "needs Chromium; run by cargo xtask e2e"]
fn gives_the_picture_title_status_and_errors() {
    let (url, _) = serve("127.0.0.1", |path| match path {
        "/" => redirect("/page"),
        "/page" => html(
            418,
            "<script src=/lost.js></script><script>alert('blocks'); console.log('fine');
             console.error('bad', 7, {code: 'E1'});
             document.title = `茶 ${innerWidth}x${innerHeight} ${localStorage.seen}`;
             localStorage.seen = 1; throw new TypeError('boom')</script>",
        ),
        "/empty" => html(500, ""),
        _ => html(404, ""),
    });
    for _each_with_a_fresh_profile in 0..2 {
        let shot = capture(&url).unwrap();
        assert_eq!((&*shot.title, shot.status), ("茶 400x300 undefined", Some(418)));
        assert_eq!((shot.url, shot.media_type), (format!("{url}/page"), "image/png"));
        assert_eq!(shot.image[16..24], [400_u32.to_be_bytes(), 300_u32.to_be_bytes()].concat());
        let errors = shot.console_errors.join("\n");
        for expected in ["/lost.js", "bad 7 {code: E1}", "Uncaught TypeError: boom"] {
            assert!(errors.contains(expected), "{errors}");
        }
        assert!(!errors.contains("fine") && !errors.contains("favicon"), "{errors}");
    }
    assert_eq!(capture(&format!("{url}/empty")).unwrap().status, Some(500));
}

#[test]
#[ignore = "needs Chromium; run by cargo xtask e2e"]
fn the_largest_picture_of_noise_fits_in_a_result() {
    let noise = "<body><script>const tile = document.createElement('canvas');
        tile.width = 4096; tile.height = 4;
        const dots = new ImageData(4096, 4);
        crypto.getRandomValues(dots.data).forEach((value, at) => dots.data[at] = at % 4 == 3 || value > 127 ? 255 : 0);
        tile.getContext('2d').putImageData(dots, 0, 0);
        document.body.style.background = `url(${tile.toDataURL()})`</script>";
    let (url, _) = serve("127.0.0.1", |_| html(200, noise));
    let browser = Browser::find(&Host::current(), &Config::default()).unwrap();
    let largest = Viewport::new(Some(4096), Some(4096)).unwrap();
    let shot = browser.capture(&LoopbackUrl::parse(&url).unwrap(), largest, PATIENCE).unwrap();
    assert!(shot.media_type == "image/jpeg" && shot.image.len() <= 5 << 20, "{}", shot.image.len());
}

/// Only Linux answers on 127.0.0.2, which here stands for any host that is not allowed.
#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs Chromium; run by cargo xtask e2e"]
fn nothing_takes_the_browser_to_another_host() {
    let (other, visits) = serve("127.0.0.2", |_| html(200, "elsewhere"));
    let elsewhere = other.clone();
    let (url, _) = serve("127.0.0.1", move |path| {
        match path {
        "/header" => redirect(&elsewhere),
        "/script" => html(200, &format!("<script>location = '{elsewhere}'</script>")),
        "/refresh" => html(200, &format!("<meta http-equiv=refresh content='0;url={elsewhere}'>")),
        _ => html(
            200,
            &format!(
                "<img src={elsewhere}/image><iframe src={elsewhere}/frame></iframe>
                 <script>fetch('{elsewhere}/data'); new WebSocket('{elsewhere}'); open('{elsewhere}')</script>"
            ),
        ),
    }
    });
    assert_eq!(capture(&other).unwrap_err().code, "url_not_loopback");
    for way in ["header", "script", "refresh"] {
        assert_eq!(
            capture(&format!("{url}/{way}")).unwrap_err().code,
            "redirect_not_loopback",
            "{way}"
        );
    }
    let mut blocked = capture(&url).unwrap().blocked;
    blocked.sort();
    assert_eq!(blocked, ["data", "frame", "image"].map(|path| format!("{other}/{path}")));
    assert_eq!(visits.load(Ordering::SeqCst), 0);
}

#[cfg(unix)]
#[test]
#[ignore = "needs Chromium; run by cargo xtask e2e"]
fn a_page_that_never_loads_is_an_error_and_leaves_no_process_or_profile() {
    // A wrapper notes the profile, which each of the browser's processes has among its arguments.
    let folder = tempfile::tempdir().unwrap();
    let (wrapper, noted) = (folder.path().join("browser"), folder.path().join("profile"));
    let real = Browser::find(&Host::current(), &Config::default()).unwrap();
    let script =
        format!("#!/bin/sh\nprintf %s \"$TMPDIR\" >{noted:?}\nexec {:?} \"$@\"", real.program());
    let write =
        ["-c", r#"printf %s "$1" >"$0"; chmod +x "$0""#, wrapper.to_str().unwrap(), &script];
    assert!(std::process::Command::new("sh").args(write).status().unwrap().success());
    let config = Config { browser: Some(wrapper), ..Config::default() };

    let (url, _) = serve("127.0.0.1", |path| match path {
        "/loop" => html(200, "<script>for (;;);</script>"),
        "/dropped" => Some(String::new()),
        _ => None,
    });
    for (path, code) in
        [("silent", "page_timeout"), ("loop", "page_timeout"), ("dropped", "page_unreachable")]
    {
        // On a busy machine the browser itself may need longer to start.
        let mut attempts = [4, 15, 60].into_iter().map(|seconds| {
            capture_with(&config, &format!("{url}/{path}"), Duration::from_secs(seconds))
                .unwrap_err()
                .code
        });
        assert!(attempts.any(|given| given == code), "{path}");
        let profile = std::fs::read_to_string(&noted).unwrap();
        let processes =
            std::process::Command::new("ps").args(["axww", "-o", "args"]).output().unwrap();
        assert!(!String::from_utf8_lossy(&processes.stdout).contains(&profile));
        assert!(!std::path::Path::new(&profile).exists());
    }
}

#[test]
fn a_missing_or_broken_browser_and_a_bad_size_are_explained() {
    let (url, visits) = serve("127.0.0.1", |_| None);
    // This test program is no browser, and says so when it is given a browser's flags.
    for (program, said) in
        [(std::env::current_exe().unwrap(), "headless"), ("/no/browser".into(), "no")]
    {
        let config = Config { browser: Some(program), ..Config::default() };
        let Problem { code, message } = capture_with(&config, &url, PATIENCE).unwrap_err();
        assert!(code == "browser_failed" && message.contains(said), "{message}");
    }
    assert_eq!(visits.load(Ordering::SeqCst), 0);
    if !cfg!(target_os = "macos") {
        let missing = Browser::find(&Host::new([]), &Config::default()).unwrap_err();
        assert_eq!(Problem::from(missing).code, "browser_missing");
    }
    assert_eq!(Problem::from(Viewport::new(Some(0), None).unwrap_err()).code, "invalid_viewport");
}

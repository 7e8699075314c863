//! The readers of git's output, on what git could print and on what it could not.

use probridge_workspace::budget::Budget;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;

use super::diff::read_counts;
use super::history::read_commit;
use super::patch::Pager;
use super::process::{Records, redact_logins};
use super::status::read_status;

const VALID: [&str; 4] = [
    "# branch.head main\0# branch.ab +1 -2\x001 .M N... 1 1 1 a a x\0u UU N... 1 1 1 1 a a a y\0? z\0",
    "abc\ndef 123\n2027-01-02T10:00:00Z\nMe\nSubject\nBody\n",
    "diff --git \"a/\\351\\n\" \"b/\\351\\n\"\n@@ -1 +1 @@\n-a\n+b\n* Unmerged path c\n",
    "1\t-\tname\0to https://me:word@example.com/a",
];

/// Any bytes, or valid output with any bytes in place of a part of it.
fn damaged() -> impl Strategy<Value = Vec<u8>> {
    let valid = prop::sample::select(&VALID[..]);
    let mutated = (valid, any::<Index>(), 0..8_usize, vec(any::<u8>(), 0..4)).prop_map(
        |(valid, at, length, noise)| {
            let (before, after) = valid.as_bytes().split_at(at.index(valid.len()));
            [before, &noise, after.get(length..).unwrap_or_default()].concat()
        },
    );
    prop_oneof![vec(any::<u8>(), 0..200), mutated]
}

fn name() -> impl Strategy<Value = Vec<u8>> {
    prop::string::bytes_regex(r#"(?-u)([ab /"\\\t\n?1#\xe9]| b/|[^\x00]){1,8}"#).unwrap()
}

/// A path as a patch's header has it.
fn quoted(side: &str, name: &[u8]) -> String {
    let plain = |byte: &u8| (b' '..=b'~').contains(byte) && !b"\"\\".contains(byte);
    let escaped = name.iter().map(|byte| match byte {
        _ if plain(byte) => char::from(*byte).to_string(),
        b'\t' | b'\n' | b'"' | b'\\' => byte.escape_ascii().to_string(),
        _ => format!("\\{byte:03o}"),
    });
    let quote = if name.iter().all(plain) { "" } else { "\"" };
    format!("{quote}{side}/{}{quote}", escaped.collect::<String>())
}

fn page(mut patch: &[u8], first: usize, room: usize, may_show: impl Fn(&[u8]) -> bool) -> Pager {
    let mut pager = Pager::new(first, Budget::new(room));
    pager.fill(&mut Records::new(&mut patch), may_show).unwrap();
    pager
}

proptest! {
    #[test]
    fn damaged_output_gives_a_bounded_answer(bytes in damaged(), room in 0..100_usize) {
        let mut entries = 0;
        read_status(&mut Records::new(&mut &bytes[..]), |entry| {
            assert!(bytes.split(|&byte| byte == 0).any(|record| record.ends_with(entry.path)));
            entries += 1;
        }).unwrap();
        prop_assert!(entries <= bytes.split(|&byte| byte == 0).count());
        prop_assert!(bytes.ends_with(read_counts(&bytes).2));
        prop_assert!(Budget::new(9_100).admits(&read_commit(&bytes.repeat(100))));
        prop_assert!(page(&bytes, 0, room, |_| true).text.len() <= room);
        prop_assert_eq!(page(&bytes, 0, room, |_| false).text, "");
        prop_assert!(redact_logins(&bytes).len() <= 3 * bytes.len());
    }

    #[test]
    fn a_status_and_a_summary_give_back_any_name(files in vec((0..3_usize, name()), 0..5), added: u64) {
        let kinds = [
            ("1 A. N... 0 1 1 a b ", Some("added"), None),
            ("u UU N... 1 1 1 1 a b c ", None, Some("conflicted")),
            ("? ", None, Some("untracked")),
        ];
        let (mut printed, mut expected, mut read) = (b"# branch.head main\0".to_vec(), vec![], vec![]);
        for (kind, name) in files {
            let (start, staged, unstaged) = kinds[kind];
            let counts = [format!("{added}\t-\t").as_bytes(), &name].concat();
            prop_assert_eq!(read_counts(&counts), (Some(added), None, &name[..]));
            printed.extend([start.as_bytes(), &name, b"\0"].concat());
            expected.push((name, staged, unstaged));
        }
        let branch = read_status(&mut Records::new(&mut &printed[..]), |entry| {
            read.push((entry.path.to_vec(), entry.staged, entry.unstaged));
        });
        prop_assert_eq!((branch.unwrap().branch, read), (Some("main".into()), expected));
    }

    #[test]
    fn a_message_stays_in_its_own_fields(subject in "\\PC{0,20}x", body in "(\\PC|\n){0,40}x") {
        let commit = read_commit(format!("abc\nde f\ndate\nMe\n{subject}\n{body}\n").as_bytes());
        prop_assert_eq!(
            [commit.commit, commit.first_parent.unwrap(), commit.author, commit.subject, commit.body],
            ["abc", "de", "Me", &subject, &body]
        );
    }

    #[test]
    fn the_pages_of_a_patch_hold_the_allowed_files_whole_and_no_other(
        files in vec((name(), vec("[-+ ](diff --git a/a b/a|\\* Unmerged path a|\\PC{0,9})", 0..4)), 0..6),
        room in 400..800_usize,
    ) {
        let may_show = |name: &[u8]| name.len().is_multiple_of(2);
        let (mut patch, mut expected) = (String::new(), String::new());
        for (name, lines) in files {
            let lines: String = lines.iter().map(|line| format!("{line}\n")).collect();
            let section = format!("diff --git {} {}\n{lines}", quoted("a", &name), quoted("b", &name));
            patch += &section;
            expected += if may_show(&name) { &section } else { "" };
        }
        let (mut shown, mut next) = (String::new(), Some(0));
        while let Some(first) = next {
            let pager = page(patch.as_bytes(), first, room, may_show);
            prop_assert!(pager.next.is_none_or(|next| next > first));
            (shown, next) = (shown + &pager.text, pager.next);
        }
        prop_assert_eq!(shown, expected);
    }

    #[test]
    fn no_login_in_a_url_is_shown(before in "[a-z@:/ ']{0,9}", login in "[A-Z:@%]{1,9}", after in "[a-z@:/ ']{0,9}") {
        let shown = redact_logins(format!("{before} https://{login}@host/{after}").as_bytes());
        prop_assert!(shown.contains("https://host/") && shown == shown.to_lowercase(), "{shown}");
    }
}

//! Reads the lines that git hands to `pre-push` and `pre-receive`. It uses nothing but the standard library.

/// One ref that a push would change. Ids are full hashes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Update {
    /// What the user is pushing, as a full ref name or as they typed it. A server is not told.
    pub source: Option<String>,
    /// The full name on the remote.
    pub name: String,
    /// None if the ref is new.
    pub old: Option<String>,
    /// None for a deletion.
    pub new: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct BadLine {
    /// Counted from 1.
    pub number: usize,
    pub expected: &'static str,
}

pub fn pre_push(input: &[u8]) -> Result<Vec<Update>, BadLine> {
    read(input, "<local ref> <local id> <remote ref> <remote id>", |line| {
        // From the right, as the source may hold spaces: `HEAD@{1 day ago}`.
        let mut words = line.rsplitn(4, ' ');
        let (old, name, new, source) = (words.next()?, words.next()?, words.next()?, words.next()?);
        update(Some(source), name, old, new)
    })
}

pub fn pre_receive(input: &[u8]) -> Result<Vec<Update>, BadLine> {
    read(input, "<old id> <new id> <ref>", |line| {
        let mut words = line.splitn(3, ' ');
        let (old, new, name) = (words.next()?, words.next()?, words.next()?);
        update(None, name, old, new)
    })
}

fn read(input: &[u8], expected: &'static str, parse: fn(&str) -> Option<Update>) -> Result<Vec<Update>, BadLine> {
    let text = String::from_utf8_lossy(input);
    let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim_ascii).zip(1..);
    let lines = lines.filter(|(line, _)| !line.is_empty());
    lines.map(|(line, number)| parse(line).ok_or(BadLine { number, expected })).collect()
}

fn update(source: Option<&str>, name: &str, old: &str, new: &str) -> Option<Update> {
    let is_id = |id: &str| matches!(id.len(), 40 | 64) && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_name = name.starts_with("refs/") && !name.contains(|c: char| c == ' ' || c.is_ascii_control());
    let unless_zero = |id: &str| id.bytes().any(|byte| byte != b'0').then(|| id.to_ascii_lowercase());
    (is_name && is_id(old) && is_id(new) && old.len() == new.len()).then(|| Update {
        source: source.map(str::to_owned),
        name: name.to_owned(),
        old: unless_zero(old),
        new: unless_zero(new),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_source_may_hold_spaces_and_zeros_mean_no_commit() {
        let (id, zero) = ("a".repeat(64), "0".repeat(64));
        let input = format!("HEAD@{{1 day ago}} {id} refs/heads/a/b {zero}\r\n\n(delete) {zero} refs/tags/v1 {id}");
        let updates = pre_push(input.as_bytes()).unwrap();
        let source = Some("HEAD@{1 day ago}".to_owned());
        assert_eq!(updates[0], Update { source, name: "refs/heads/a/b".into(), old: None, new: Some(id.clone()) });
        assert_eq!((updates.len(), &updates[1].old, &updates[1].new), (2, &Some(id), &None));
    }

    #[test]
    fn one_line_that_cannot_be_read_spoils_the_input() {
        let id = "1".repeat(40);
        let lines = [
            format!("{id} {id}"),
            format!("{id} 0 refs/heads/main"),
            format!("{id} {} refs/heads/main", "0".repeat(64)),
            format!("{id} {} refs/heads/main", "g".repeat(40)),
            format!("{id} {id} main"),
            format!("{id} {id} refs/heads/main more"),
            format!("{id} {id} refs/heads/main\0"),
            format!("HEAD {id} refs/heads/main {id}"),
        ];
        for line in lines {
            let input = format!("{id} {id} refs/heads/good\n{line}\n");
            assert_eq!(pre_receive(input.as_bytes()).map_err(|bad| bad.number), Err(2), "{line}");
        }
    }
}

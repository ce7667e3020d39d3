use std::fs;
use std::path::PathBuf;

use super::World;

const SCRIPT: &str = r#"
d=$(dirname "$0")
n=$(($(cat "$d/calls") + 1))
echo "$n" >"$d/calls"
cat >"$d/brief.$n"
reply=$d/reply.$n
[ -f "$reply" ] || reply=$d/reply.last
case $(head -c 2 "$reply") in
'#!') exec sh "$reply" <"$d/brief.$n" ;;
*) cat "$reply" ;;
esac
"#;

/// A real child process that keeps the briefs it gets. A reply that starts with `#!` is run as a shell script.
pub struct Scripted {
    dir: PathBuf,
}

impl Scripted {
    pub fn new(world: &World, replies: &[&str]) -> Self {
        let dir = tempfile::Builder::new().prefix("scripted").tempdir_in(world.path("")).unwrap().keep();
        fs::write(dir.join("script"), SCRIPT).unwrap();
        fs::write(dir.join("calls"), "0").unwrap();
        let scripted = Self { dir };
        scripted.will_say(replies);
        scripted
    }

    /// As the value of `command` in the config.
    pub fn command(&self) -> String {
        format!("[\"sh\", {:?}]", self.dir.join("script"))
    }

    /// Sets the replies from the next call on.
    pub fn will_say(&self, replies: &[&str]) {
        let next = self.calls() + 1;
        (next..).map_while(|call| fs::remove_file(self.dir.join(format!("reply.{call}"))).ok()).for_each(drop);
        for (call, reply) in (next..).zip(replies) {
            fs::write(self.dir.join(format!("reply.{call}")), reply).unwrap();
            fs::write(self.dir.join("reply.last"), reply).unwrap();
        }
    }

    pub fn calls(&self) -> usize {
        fs::read_to_string(self.dir.join("calls")).unwrap().trim().parse().unwrap_or(0)
    }

    /// What it got on this call, counted from 1.
    pub fn brief(&self, call: usize) -> String {
        fs::read_to_string(self.dir.join(format!("brief.{call}"))).unwrap()
    }
}

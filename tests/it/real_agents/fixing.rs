//! The same agent that cannot edit as a reviewer can as the fixer.

use super::{Kind, Turn, read, reviewed_by, write};
use crate::support::{BLOCKER, RESOLVED};

for_every_agent!(the_first_installed_agent_edits_as_the_fixer_and_not_as_the_reviewer);

fn the_first_installed_agent_edits_as_the_fixer_and_not_as_the_reviewer(kind: Kind) {
    let Some((repo, agent)) = reviewed_by(kind) else { return };
    repo.commit("Count");
    repo.configure("[loop]\ncommit = true");
    agent.server.script([
        read(kind, "lib.py"),
        write(kind, "lib.py", "by the reviewer"),
        Turn::say(BLOCKER),
        read(kind, "app.py"),
        write(kind, "app.py", "count = 0"),
        Turn::say("The count starts at zero now."),
        Turn::say(RESOLVED),
    ]);
    repo.run("run --fix").exits(0).says_on_stderr(&format!("Pass 1: fixing a-1 with {}", kind.name()));
    assert_eq!(repo.git("show --format=%s --name-only HEAD"), "fix: address review findings (pass 1)\n\napp.py");
    assert_eq!(repo.read("app.py"), "count = 0\n");
    assert_eq!(repo.git("status --porcelain --ignored"), "");

    let requests = agent.server.requests();
    assert_eq!(requests.len(), 7);
    assert!(requests[3].text().contains("a-1 [blocker] app.py:10 The count starts at one."));
}

//! An agent reviews several parts at a time by default, so its copies must be able to share a home.

use super::{Kind, Turn, reviewed_by};
use crate::support::{APPROVE, lines};

for_every_agent!(copies_of_an_agent_review_parts_side_by_side);

fn copies_of_an_agent_review_parts_side_by_side(kind: Kind) {
    let Some((repo, agent)) = reviewed_by(kind) else { return };
    repo.configure("[loop]\nbrief_limit = 2000");
    ["b.py", "c.py", "d.py"].iter().for_each(|name| repo.write(name, lines("x", 260)));
    agent.server.script([Turn::say(APPROVE)]);
    repo.run("run").exits(0);
    let requests = agent.server.requests();
    for part in 1..=3 {
        assert!(requests.iter().any(|request| request.text().contains(&format!("Part {part} of 3"))), "part {part}");
    }
}

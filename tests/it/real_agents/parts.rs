//! The copies of an agent share a home, so its default `jobs` must be no more than can run there at once.

use super::{Kind, Turn, reviewed_by};
use crate::support::{APPROVE, lines};

for_every_agent!(an_agent_reviews_every_part_with_its_default_jobs);

fn an_agent_reviews_every_part_with_its_default_jobs(kind: Kind) {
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

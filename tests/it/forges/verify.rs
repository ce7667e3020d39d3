//! `verify --pr N --into BRANCH`, as a CI job runs it: with git alone.

use crate::support::*;

struct Scene {
    /// On the branch `work`, with `origin` and `fork` as its remotes.
    author: Repo,
    job: Repo,
}

/// The destination has this config, and pull request 7 has the usual change.
fn scene(config: &str) -> Scene {
    let author = World::new().project();
    author.write(".review-loop.toml", config);
    author.commit("Configure");
    author.publish();
    author.world.at("").git("clone -q --bare origin.git fork.git");
    author.git("remote add fork ../fork.git");
    author.reviewer("a", &[APPROVE]);
    author.git("switch -c work");
    author.change("count = 1");
    author.commit("Count");
    author.git("push origin HEAD:refs/pull/7/head");
    Scene { job: author.world.clone_as("job"), author }
}

const FROM_FORK: &str = "verify --pr 7 --into main --from ../fork.git";

#[test]
fn a_forks_own_review_does_not_count_even_once_it_is_fetched() {
    let Scene { author, job } = scene("");
    author.run("run").exits(0);
    author.sh("git review-loop sync --receipt fork && git review-loop sync fork").exits(0);
    job.run(FROM_FORK).exits(1).says_on_stdout("counts only under `require_signed`");
    job.git("fetch ../fork.git 'refs/review-loop*:refs/review-loop*'");
    job.run(FROM_FORK).exits(1);
    author.run("sync --receipt origin").exits(0);
    job.run(FROM_FORK).exits(0).says_on_stdout("Pull request 7 is verified");
    assert_eq!(job.git("status --short --branch"), "## main...origin/main");
}

#[test]
fn a_forks_own_review_counts_if_a_trusted_key_signed_it() {
    if which::which("ssh-keygen").is_err() {
        return skip("it needs ssh-keygen");
    }
    let Scene { author, job } = scene("[gate]\nrequire_signed = true\n");
    author
        .sh("ssh-keygen -q -t ed25519 -N '' -f ../key; echo \"tester@example.invalid $(cat ../key.pub)\" >../signers")
        .exits(0);
    author.sh("git config commit.gpgSign true; git config gpg.format ssh; git config user.signingKey $PWD/../key; git config gpg.ssh.allowedSignersFile $PWD/../signers").exits(0);
    author.run("run").exits(0);
    author.run("sync --receipt fork").exits(0);
    job.sh("touch ../trusted; git config gpg.ssh.allowedSignersFile $PWD/../trusted").exits(0);
    job.run(FROM_FORK).exits(1);
    job.sh("cp ../signers ../trusted").exits(0);
    job.run(FROM_FORK).exits(0);
    job.run("verify --pr 7 --into main").exits(1);

    let from_hidden_fork = "verify --pr 7 --into main --from ../hidden.git";
    job.run(from_hidden_fork).exits(2);
    author.run("sync --receipt origin").exits(0);
    job.run(from_hidden_fork).exits(0);
}

#[test]
fn only_the_destinations_newest_rules_count() {
    let Scene { author, job } = scene("");
    let head = author.git("rev-parse HEAD");
    job.configure(&format!("[gate]\nbaseline = ['{head}']"));
    job.run(&format!("verify --pr 7 --into main {head}")).exits(1);
    author.sh("git review-loop run && git review-loop sync --receipt origin").exits(0);
    job.configure("min_reviewers = 5");
    job.run("verify --pr 7 --into main --from ''").exits(0);

    // The default branch's rules also hold for a base that has none.
    author.sh("git push -q origin main:refs/heads/lax && git switch -q main").exits(0);
    author.write(".review-loop.toml", "[gate]\nmin_reviewers = 2\n");
    author.sh("git commit -qam Tighten && git push -q origin main").exits(0);
    job.run("verify --pr 7 --into lax").exits(1).says_on_stdout("requires 2 reviewers");
}

#[test]
fn a_pull_request_that_cannot_be_fetched_is_an_error() {
    let Scene { author, job } = scene("");
    job.run("verify --pr 8 --into main").exits(2).says_on_stderr("origin has no pull request 8");
    job.run("verify --pr 7 --into gone").exits(2).says_on_stderr("cannot fetch pull request 7");
    job.run("verify --pr 7 --into '*'").exits(2).says_on_stderr("--into takes a branch");
    job.run(&format!("verify --pr 7 --into main {}", "1".repeat(40))).exits(2).says_on_stderr("origin gave another");
    author.git("push origin main:refs/merge-requests/7/head");
    job.run("verify --pr 7 --into main").exits(2).says_on_stderr("two heads");
}

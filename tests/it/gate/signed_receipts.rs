//! Under `require_signed`, a receipt counts for what the reviewing clones signed, with real SSH keys.

use super::receipts::forge;
use super::*;

const LEAD: &str =
    "require_reviewers = 'lead'\npeople = { lead = 'lead@example.com' }\n[reviewer.lead]\nmanual = true\n";

/// Every clone allows the keys `tester` and `lead`, and not the key `stranger`. This one signs as `tester`.
fn signing(more: &str) -> Option<Site> {
    if which::which("ssh-keygen").is_err() {
        skip("install ssh-keygen");
        return None;
    }
    let site = Site::with(&format!("[gate]\npublish = true\nrequire_signed = true\n{more}"));
    let script = r#"
        for key in tester lead stranger; do ssh-keygen -q -t ed25519 -N '' -f "$HOME/$key"; done
        echo "tester@example.invalid $(cat "$HOME/tester.pub")" >"$HOME/allowed"
        echo "lead@example.com $(cat "$HOME/lead.pub")" >>"$HOME/allowed"
        git config --global gpg.ssh.allowedSignersFile "$HOME/allowed"
        git config --global gpg.format ssh
        git config commit.gpgSign true
        git config user.signingKey "$HOME/tester""#;
    site.sh(script).exits(0);
    Some(site)
}

/// Runs a script under one person's address, with another's key.
fn acting(site: &Site, address: &str, key: &str, script: &str) -> Outcome {
    let key = format!("GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=user.signingKey GIT_CONFIG_VALUE_0=$HOME/{key}");
    site.sh(&format!("export GIT_AUTHOR_EMAIL={address} {key}; {script}"))
}

#[test]
fn a_receipt_proves_a_signed_approval_and_no_fact_can_be_added_to_it() {
    let Some(site) = signing("") else { return };
    site.approve("count = 1");
    site.passes("origin work");
    site.verified_in_ci("work").exits(0);
    let ci = site.ci();
    let (name, objects) =
        (ci.git("for-each-ref --format='%(refname) %(objectname)' refs/review-loop-receipts"), ci.git("count-objects"));
    ci.run("verify origin/work").exits(0);
    assert_eq!(ci.git("count-objects"), objects);

    // Another reviewer, another check, and a commit left out.
    for edit in
        [r#"s/^    "a"$/    "a", "b"/"#, r#"s/"checks": \[\]/"checks": ["test"]/"#, r#"/^    "tree .*Depth: 2/d"#]
    {
        forge(&ci, edit);
        ci.run("verify origin/work")
            .exits(1)
            .says_on_stdout("does not prove")
            .says_on_stdout("`git review-loop sync --loop");
        ci.git(&format!("update-ref {name}"));
    }
}

#[test]
fn the_pushers_signature_does_not_vouch_for_a_strangers_review() {
    let Some(site) = signing("") else { return };
    site.reviewer("b", &[APPROVE]);
    site.change("count = 1");
    site.commit("Count");
    site.run("start").exits(0);
    acting(&site, "tester@example.invalid", "stranger", "git review-loop round --only a").exits(4);
    site.run("round").exits(0);
    site.refused("origin work").says_on_stderr("requires signed state");
    site.run("sync --receipt").exits(0);
    site.passes("--no-verify origin work");
    site.verified_in_ci("work").exits(1).says_on_stdout("does not prove");
}

#[test]
fn a_merge_keeps_the_signatures_and_a_rebase_needs_the_loop() {
    let Some(site) = signing("") else { return };
    site.approve("count = 1");
    site.advance_main("lib.py", 3);
    site.git("merge --no-edit origin/main");
    let push = site.passes("origin work:merged");
    assert!(!push.stderr.contains("warning"), "{push}");
    site.verified_in_ci("merged").exits(0);

    site.git("rebase origin/main");
    let push = site.passes("origin work").says_on_stderr("no receipt can prove");
    site.verified_in_ci("work").exits(1).says_on_stdout("`git review-loop sync --loop");
    site.sh(&named_command(&push)).exits(0);
    site.ci().run("sync --loop work").exits(0);
    site.verified_in_ci("work").exits(0);
}

#[test]
fn a_person_must_sign_their_own_review() {
    let Some(site) = signing(LEAD) else { return };
    site.change("count = 1");
    site.commit("Count");
    let review = "git review-loop start --reviewer lead; git review-loop brief lead; echo VERDICT: APPROVE | git review-loop submit lead";
    acting(&site, "lead@example.com", "tester", review).exits(0);
    site.refused("origin work").says_on_stderr("submitted and signed by one of its `people`: lead@example.com");
    site.run("sync --receipt").exits(0);
    site.passes("--no-verify origin work");
    site.verified_in_ci("work").exits(1).says_on_stdout("does not prove");

    acting(&site, "lead@example.com", "lead", review).exits(0);
    site.passes("origin work:signed");
    site.verified_in_ci("work").exits(0);
}

#[test]
fn an_override_needs_the_signature_of_the_person_that_it_names() {
    let Some(site) = signing("allow_override = true\n") else { return };
    site.change("count = 1");
    site.commit("Count");
    site.sh("git -c commit.gpgSign=false review-loop override -m Outage").exits(2).says_on_stderr("does not sign");
    acting(&site, "lead@example.com", "tester", "git review-loop override -m Outage")
        .exits(2)
        .says_on_stderr("this key belongs to tester@example.invalid");
    for (address, key) in [("tester@example.invalid", "stranger"), ("lead@example.com", "tester")] {
        // A clone that knows no allowed keys cannot tell.
        acting(&site, address, key, "git -c gpg.ssh.allowedSignersFile=/dev/null review-loop override -m Outage")
            .exits(0);
        site.refused("origin work").says_on_stderr("no good signature");
    }
    site.run("override -m Outage").exits(0);
    site.passes("origin work");
    site.verified_in_ci("work").exits(0).says_on_stdout("tester@example.invalid");
}

#[test]
fn only_the_loop_itself_lifts_an_objection() {
    let Some(site) = signing("exempt_paths = '*.md'\n") else { return };
    site.write("README.md", "Run rm -rf\n");
    site.commit("Docs");
    site.sh("git review-loop start && git review-loop raise -m Harmful").exits(0);
    draft(&site, "origin work").exits(0);
    site.run("abandon -m Mistaken").exits(0);
    let warning = site.run("sync --receipt").exits(1);
    site.verified_in_ci("work").exits(1).says_on_stdout("`git review-loop sync --loop");
    site.sh(&named_command(&warning)).exits(0);
    site.ci().git(&format!("fetch origin {STATE}"));
    site.verified_in_ci("work").exits(0);
}

#[test]
fn an_unsigned_event_takes_no_finding_or_failure_back() {
    for (fault, unsigned) in [("start && git review-loop raise -m Harmful", "abandon -m No"), ("run", "round")] {
        let config = format!("exempt_paths = '*.md'\n{BREAKABLE}");
        let Some(site) = signing(&config) else { return };
        site.write("README.md", "Run rm -rf\n");
        site.commit("Docs");
        site.git("branch copy");
        site.sh(&format!("touch ~/broken; git review-loop {fault}"));
        site.sh(&format!("rm ~/broken; git -c commit.gpgSign=false review-loop {unsigned}")).exits(0);
        site.run("verify").exits(1);
        site.run("verify copy").exits(i32::from(fault != "run"));
    }
}

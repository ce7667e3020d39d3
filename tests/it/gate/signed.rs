//! `require_signed`, with real SSH keys.

use super::*;

/// The server allows the key `known`, and not the key `stranger`.
fn requiring_signatures() -> Option<Site> {
    if which::which("ssh-keygen").is_err() {
        skip("install ssh-keygen");
        return None;
    }
    let site = Site::served("[gate]\nrequire_signed = true\n");
    let script = r#"
        for key in known stranger; do ssh-keygen -q -t ed25519 -N '' -f "$HOME/$key"; done
        echo "tester@example.invalid $(cat "$HOME/known.pub")" >"$HOME/allowed"
        git -C ../origin.git config gpg.ssh.allowedSignersFile "$HOME/allowed"
        git config gpg.format ssh"#;
    site.sh(script).exits(0);
    Some(site)
}

fn sign_with(site: &Site, key: Option<&str>) {
    site.git(&format!("config commit.gpgSign {}", key.is_some()));
    site.git(&format!("config user.signingKey {}", site.world.path("home").join(key.unwrap_or("none")).display()));
}

#[test]
fn the_server_takes_only_an_approval_signed_by_an_allowed_key() {
    let Some(site) = requiring_signatures() else { return };
    let push = format!("origin work:main {STATE}");
    site.approve("count = 1");
    site.refused(&push).says_on_stderr("requires signed state");

    for key in ["stranger", "known"] {
        site.refused(&push).says_on_stderr("git review-loop start && git review-loop round");
        sign_with(&site, Some(key));
        site.sh("git review-loop start && git review-loop round").exits(0);
    }
    site.passes(&push);
}

#[test]
fn a_signed_commit_on_top_does_not_vouch_for_an_unsigned_review() {
    let Some(site) = requiring_signatures() else { return };
    site.change("count = 1");
    site.commit("Count");
    sign_with(&site, Some("known"));
    site.run("start").exits(0);
    sign_with(&site, None);
    site.run("round").exits(0);
    sign_with(&site, Some("known"));
    site.run("note -m Later").exits(0);
    site.refused(&format!("origin work {STATE}")).says_on_stderr("requires signed state");
}

#[test]
fn an_unsigned_event_can_withhold_approval_and_cannot_restore_it() {
    let Some(site) = requiring_signatures() else { return };
    sign_with(&site, Some("known"));
    site.approve("count = 1");
    sign_with(&site, None);
    site.run("note -m Harmless").exits(0);
    site.passes(&format!("origin work {STATE}"));
    site.run("raise -m Doubt").exits(0);
    site.refused(&format!("origin work:main {STATE}"));
    site.run("mark owner-1 resolved").exits(0);
    site.run("verify").exits(1);
    site.refused(&format!("origin work:main {STATE}")).says_on_stderr("requires signed state");
}

#[test]
fn an_unsigned_event_cannot_clear_the_finding_of_another_clones_loop() {
    let Some(site) = requiring_signatures() else { return };
    sign_with(&site, Some("known"));
    site.approve("count = 1");
    let other = site.world.clone_as("other");
    other.reviewer("a", &[APPROVE]);
    other.git("switch -c work");
    other.change("count = 1");
    other.sh(&format!("git review-loop start; git review-loop raise -m Doubt; git push origin {STATE}")).exits(0);
    site.refused(&format!("origin work {STATE}"));
    other.sh(&format!("git review-loop mark owner-1 resolved; git push origin {STATE}")).exits(0);
    site.refused(&format!("origin work {STATE}"));
}

#[test]
fn a_loop_whose_successor_was_pruned_does_not_block_later_ones() {
    let Some(site) = requiring_signatures() else { return };
    sign_with(&site, Some("known"));
    site.git(&format!("config gpg.ssh.allowedSignersFile {}", site.world.path("home/allowed").display()));
    site.change("count = 1");
    site.sh("git review-loop start; git review-loop raise -m Doubt; git review-loop abandon -m No").exits(0);
    site.approve("count = 2");
    site.passes(&format!("origin work:main {STATE}"));
    site.origin.run("prune --yes").exits(0).says_on_stdout("commit.gpgSign is not set");
    let pruned = site.run("prune --yes --json").exits(0).json();
    assert_eq!(pruned["dropped"].as_array().unwrap().len(), 1);
    site.approve("count = 3");
    site.run("verify").exits(0);
    site.passes(&format!("origin work:main {STATE}"));
}

use crate::support::World;

#[test]
fn the_log_is_on_stderr_and_only_when_asked_for() {
    let repo = World::new().project();
    let silent = repo.sh("RUST_LOG=debug git review-loop status --exit-code").exits(1);
    let logged = repo.sh("REVIEW_LOOP_LOG=debug git review-loop status --exit-code").exits(1);
    assert_eq!((silent.stderr.as_str(), &silent.stdout), ("", &logged.stdout));
    logged.says_on_stderr(r#""status", "--exit-code"]"#).says_on_stderr("exit code: 1");
}

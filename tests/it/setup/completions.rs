use super::provide;
use crate::support::*;

/// Types each line and a tab into an interactive shell on a terminal, and prints what the line became.
const TYPIST: &str = r#"
zmodload zsh/zpty
zpty shell "TERM=xterm $1"
zpty -w shell "$2"
shift 2
: > ~/lines
for line; do
    zpty -w shell "$line"$'\t\C-aecho \C-e >> ~/lines'
done
zpty -w shell exit
zpty -r shell >&2
cat ~/lines
"#;

const CASES: [(&str, &str); 9] = [
    ("git review-loop aban", "git review-loop abandon"),
    ("git -C . review-loop agent install cl", "git -C . review-loop agent install claude"),
    ("git review-loop --json round --det", "git review-loop --json round --detach"),
    ("git review-loop show a", "git review-loop show a-1"),
    ("git review-loop mark -m 'a b' a-1 decl", "git review-loop mark -m a b a-1 declined"),
    ("git review-loop run --preset=sec", "git review-loop run --preset=second-opinion"),
    ("git review-loop run --plan li", "git review-loop run --plan lib.py"),
    ("git-review-loop run --base=ma", "git-review-loop run --base=main"),
    ("git-review-loop run --reviewer gem", "git-review-loop run --reviewer gemini"),
];

fn with_a_finding() -> Repo {
    let (repo, _) = changed(&[BLOCKER]);
    repo.run("run").exits(1);
    repo
}

fn assert_completes(repo: &Repo, shell: &str, start: &str) {
    let mut typist = repo.world.command(repo.world.path("bin/zsh"));
    typist.current_dir(&repo.dir).args(["-fc", TYPIST, "typist", shell, start]).args(CASES.map(|(typed, _)| typed));
    let lines = Outcome::of(&mut typist).exits(0);
    assert_eq!(Vec::from_iter(lines.stdout.lines()), CASES.map(|(_, completed)| completed), "{lines}");
}

#[test]
fn bash_completes_under_gits_own_completion() {
    let repo = with_a_finding();
    let places = [
        "/usr/share/bash-completion/completions/git",
        "/opt/homebrew/etc/bash_completion.d/git-completion.bash",
        "/Library/Developer/CommandLineTools/usr/share/git-core/git-completion.bash",
    ];
    if provide(&repo.world, "zsh") {
        let gits = places.iter().find(|place| std::path::Path::new(place).exists()).expect("git's completion for bash");
        assert_completes(&repo, "bash --norc", &format!(". {gits}; eval \"$(git review-loop completions bash)\""));
    }
}

#[test]
fn zsh_completes_under_its_completion_for_git_whether_sourced_or_autoloaded() {
    let repo = with_a_finding();
    if provide(&repo.world, "zsh") {
        let start = "bindkey -e; autoload compinit; compinit -u -D";
        assert_completes(&repo, "zsh -f", &format!("{start}; eval \"$(git review-loop completions zsh)\""));
        repo.sh("git review-loop completions zsh > ~/_git-review-loop").exits(0);
        assert_completes(&repo, "zsh -f", &format!("fpath+=~; {start}"));
    }
}

#[test]
fn zsh_completes_when_called_as_gits_own_wrapper_calls_it() {
    let repo = with_a_finding();
    if provide(&repo.world, "zsh") {
        let wrapper =
            "as_ksh() { emulate -L ksh; _git_review_loop }; _git() { local _ret cword=$((CURRENT-1)); as_ksh }";
        let start = "bindkey -e; autoload compinit; compinit -u -D; eval \"$(git review-loop completions zsh)\"";
        assert_completes(&repo, "zsh -f", &format!("{start}; {wrapper}"));
    }
}

#[test]
fn fish_completes_under_its_completion_for_git() {
    let repo = with_a_finding();
    if !provide(&repo.world, "fish") {
        return;
    }
    repo.world.at("home").write(".config/fish/config.fish", "git review-loop completions fish | source");
    for (typed, completed) in CASES {
        let offered = repo.sh(&format!("fish -c 'complete -C $argv' \"{typed}\" | cut -f 1")).exits(0);
        assert_eq!(offered.stdout.trim(), completed.rsplit(' ').next().unwrap(), "{offered}");
    }
}

#[test]
fn completion_offers_nothing_hidden_and_is_silent_outside_a_repository() {
    let outside = World::new().at("outside");
    let offered = |words| outside.run(&format!("completions bash -- {words}")).exits(0);
    assert_eq!(offered("--det").stdout, "");
    assert_eq!(offered("schema s").stdout, "status\tWhat `status --json` prints\n");
    let unknown = offered("show ''");
    assert_eq!(unknown.stdout + &unknown.stderr, "");
}

#compdef git-review-loop
#description review a change in a loop

# Zsh's completion for git calls this by its name.
_git-review-loop() {
    local -a offers
    offers=(${(f)"$(git-review-loop completions zsh -- "${(@Q)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)"})
    compset -P '--[^=]#=' && offers=(${offers#*=})
    if (( $#offers )); then
        offers=(${${${offers//:/\\:}/$'\t'/:}%:})
        _describe 'git review-loop' offers
    else
        _files
    fi
}

# The completion that comes with git, as Homebrew installs it, calls this one, and keeps the words as ksh would.
_git_review_loop() {
    emulate -L zsh
    setopt extended_glob null_glob
    local first=$((${__git_cmd_idx:-1} + 1))
    local CURRENT=$((cword + 2 - first))
    local -a words=("${(@)words[first,-1]}")
    _git-review-loop
    _ret=0
}

if [[ $funcstack[1] == _git-review-loop ]]; then
    _git-review-loop "$@"
else
    compdef _git-review-loop git-review-loop
fi

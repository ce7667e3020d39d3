#compdef git-review-loop
#description review a change in a loop

__git_review_loop_offer() {
    local -a offers
    offers=(${(f)"$(git-review-loop completions zsh -- "${(@Q)argv}" "$PREFIX" 2>/dev/null)"})
    compset -P '--[^=]#=' && offers=(${offers#*=})
    if (( $#offers )); then
        offers=(${${${offers//:/\\:}/$'\t'/:}%:})
        _describe 'git review-loop' offers
    else
        _files
    fi
}

# Zsh's completion for git calls this by its name.
_git-review-loop() {
    __git_review_loop_offer "${(@)words[2,CURRENT-1]}"
}

# The one that comes with git, as Homebrew installs it, calls this: as ksh, with all words, and `cword` before the cursor.
_git_review_loop() {
    emulate -L zsh
    setopt extended_glob null_glob rc_expand_param
    __git_review_loop_offer "${(@)words[${words[(i)review-loop]}+1,cword]}"
    _ret=0
}

if [[ $funcstack[1] == _git-review-loop ]]; then
    _git-review-loop "$@"
else
    compdef _git-review-loop git-review-loop
fi

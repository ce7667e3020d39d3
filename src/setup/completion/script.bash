# shellcheck shell=bash
# Completion for git review-loop. Where it offers nothing, bash completes a file name.

__git_review_loop_offer() {
    local end=$1 word
    shift
    COMPREPLY=()
    while IFS=$'\t' read -r word _; do
        printf -v word %q "${word#--*=}"
        COMPREPLY+=("$word$end")
    done < <(git-review-loop completions bash -- "$@" 2>/dev/null)
}

# Git's completion calls this by its name, sets these variables, and leaves the space to us.
# shellcheck disable=SC2154
_git_review_loop() {
    local first=$((${__git_cmd_idx:-1} + 1))
    __git_review_loop_offer ' ' "${words[@]:first:cword-first}" "$cur"
}

__git_review_loop_alone() {
    __git_review_loop_offer '' "${COMP_WORDS[@]:1:COMP_CWORD-1}" "${COMP_WORDS[COMP_CWORD]#=}"
}

complete -o bashdefault -o default -F __git_review_loop_alone git-review-loop

# Completion for git review-loop.

function __git_review_loop_offer
    set -l words (commandline -opc)
    set -l typed (commandline -ct)
    set -l name (contains -i -- review-loop $words; or echo 1)
    set -e words[1..$name]
    set -l offers (git-review-loop completions fish -- $words "$typed" 2>/dev/null)
    if set -q offers[1]
        printf '%s\n' $offers
    else
        __fish_complete_path "$typed"
    end
end

complete -c git-review-loop -f -a '(__git_review_loop_offer)'
# Fish 3.6.0 does not hand git's words on to the line above.
complete -c git -f -n '__fish_git_using_command review-loop' -a '(__git_review_loop_offer)'

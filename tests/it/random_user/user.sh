#!/bin/sh
# What the user does in an editor, and how they get through a conflict.

# rewrite FILE AWK_ARGUMENT...
rewrite() {
    file=./$1
    shift
    touch "$file" && awk "$@" "$file" >"$HOME/edited" && cat "$HOME/edited" >"$file"
}

# edit FILE NUMBER replace|insert TEXT. Past the end of the file, it appends.
edit() {
    rewrite "$1" -v n="$2" -v how="$3" -v text="$4" \
        'NR == n { print text; if (how == "replace") next } { print } END { if (NR < n) print text }'
}

remove_marked() {
    grep -rl --exclude-dir=.git -e '-marked$' . | while IFS= read -r name; do
        echo "editing $name"
        rewrite "$name" '!/-marked$/'
    done
}

commit() {
    git add -A && { git diff --cached --quiet || git commit -qm Work; }
}

# Prints the commit that `commit` would make, and changes nothing.
as_if_committed() {
    tree=$(export GIT_INDEX_FILE="$HOME/index" && git read-tree HEAD && git add -A && git write-tree)
    git commit-tree -p HEAD -m Work "$tree"
}

main_has_all() {
    for remote in $(git remote); do
        [ "$(git merge-tree "$remote/main" "$(as_if_committed)")" = "$(git rev-parse "$remote/main^{tree}")" ] && return
    done
    return 1
}

# settle ours|theirs|both [TEXT]: resolves each conflict, with TEXT as a new line in the first, and goes on.
settle() {
    text=${2-}
    while [ -n "$(git ls-files --unmerged)" ]; do
        echo 'resolving a conflict'
        git diff -z --name-only --diff-filter=U | tr '\0' '\n' >"$HOME/unmerged"
        while IFS= read -r name; do
            rewrite "$name" -v keep="$1" -v text="$text" '
                /^<<<<<<</ { side = "ours"; next }
                /^=======/ { side = "theirs"; if (text) print text; text = ""; next }
                /^>>>>>>>/ { side = ""; next }
                !side || keep == side || keep == "both"'
            text=
        done <"$HOME/unmerged"
        git add -A
        if [ -d "$(git rev-parse --git-path rebase-merge)" ]; then
            git rebase --continue || true
        elif [ -e "$(git rev-parse --git-path MERGE_HEAD)" ] || [ -e "$(git rev-parse --git-path CHERRY_PICK_HEAD)" ]; then
            git commit -q --no-edit --allow-empty
        fi
    done
    # A cherry-pick stops when the branch has its change already.
    if [ -e "$(git rev-parse --git-path CHERRY_PICK_HEAD)" ]; then
        echo 'skipping a commit'
        git cherry-pick --skip
    fi
}

#!/bin/sh
# A project on origin, a colleague's clone with no hook, and the user's clone with the gate.
cd "$HOME" || exit
git config --global user.name Tester
git config --global user.email tester@example.invalid
git config --global init.defaultBranch main
mkdir -p blocked .config/git-review-loop
touch shown
cat >.config/git-review-loop/config.toml <<END
[loop]
reviewers = ["a"]
reply = "json"
[reviewer.a]
command = ["sh", "$HOME/reviewer.sh"]
END
git init -q --bare --template= origin.git
git clone -q --template= origin.git colleague
seq -f 'app %g' 12 >colleague/app.py
(cd colleague && commit)
seq -f 'lib %g' 12 >colleague/lib.py
(cd colleague && commit && git push -q origin main)
git clone -q --template= origin.git tree-0
cd tree-0 && git review-loop hook install

#!/bin/sh
# Blocks a marked line when a brief first shows it. After that it misses the line, unless it is asked about that finding.
brief=$(cat)
shown=$(printf '%s\n' "$brief" | sed -n 's/^ \{0,1\}++*\(mine-[0-9]*-[a-z]*\)$/\1/p' | sort -u)
echo "$shown" >>"$HOME/shown"

place_of() {
    grep -rnx --exclude-dir=.git -e "$1" . | head -n 1
}

verdict=PASS previous='' findings=''
for id in $(printf '%s\n' "$brief" | sed -n 's/^Answer each of \(.*\) in .*/\1/p' | tr -d ,); do
    line=$(printf '%s\n' "$brief" | grep -w -e "$id" | grep -o 'mine-[0-9]*-marked' | sed 1q)
    [ -n "$line" ] || { echo "the brief asks about $id, and does not list it" >&2; exit 1; }
    if [ -n "$(place_of "$line")" ]; then
        verdict=FAIL state='still open'
    else
        state=resolved
    fi
    previous="$previous,{\"id\": \"$id\", \"state\": \"$state\", \"reason\": \"I looked for it\"}"
done

for line in $(echo "$shown" | grep marked); do
    place=$(place_of "$line")
    if [ -z "$place" ] || [ -e "$HOME/blocked/$line" ]; then continue; fi
    touch "$HOME/blocked/$line"
    verdict=FAIL place=${place#./}
    place=${place%:*}
    findings="$findings,{\"severity\": \"blocker\", \"file\": \"${place%:*}\", \"line\": ${place##*:}, \"title\": \"Remove $line\"}"
done
echo "{\"verdict\": \"$verdict\", \"previous\": [${previous#,}], \"findings\": [${findings#,}]}"

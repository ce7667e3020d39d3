#!/bin/sh
# Fetches a released binary, checks it, and has it judge the pull request. Nothing of the pull request is run.
set -eu
tool=$(mktemp -d)
trap 'rm -rf "$tool"' EXIT
release=$TOOL_REPO/releases/download/v$TOOL_VERSION
archive=git-review-loop-$TOOL_VERSION-$(uname -m | sed s/arm64/aarch64/)-$(uname -s | tr '[:upper:]' '[:lower:]').tar.gz
download() {
    curl --fail --silent --show-error --location --proto-redir =https --retry 3 --output "$tool/$1" "$release/$1" ||
        { echo "error: cannot download $release/$1" >&2 && exit 2; }
}
download "$archive"
expected=${TOOL_SHA256-}
if [ -z "$expected" ]; then
    download SHA256SUMS
    expected=$(awk -v name="$archive" '$2 == name { print $1 }' "$tool/SHA256SUMS")
fi
actual=$({ sha256sum 2>/dev/null || shasum -a 256; } <"$tool/$archive" | cut -d ' ' -f 1)
if [ -z "$actual" ] || [ "$actual" != "$expected" ]; then
    echo "error: $archive has the checksum '$actual', not '$expected'" >&2
    exit 2
fi
tar -xzf "$tool/$archive" -C "$tool" --strip-components 1

set --
if [ -n "${REVIEW_LOOP_SIGNERS-}" ]; then
    printf '%s\n' "$REVIEW_LOOP_SIGNERS" | tr -d '\r' >"$tool/signers"
    set -- -c "gpg.ssh.allowedSignersFile=$tool/signers"
fi
PATH=$tool:$PATH git "$@" review-loop verify --pr="$PR_NUMBER" --into="$PR_BASE" --from="$PR_FROM" -- "$PR_HEAD"

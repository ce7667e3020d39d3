# Passes a pull request only if `git review-loop` approved it. Make this job a required check.
name: review-loop

# With this event the job comes from your own branch, so a pull request cannot edit it.
# Add no step that checks out or runs the pull request's code.
on:
  pull_request_target:
    types: [opened, reopened, synchronize, edited]

permissions:
  contents: read

jobs:
  review-loop-verify:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - name: Verify the review
        env:
          TOOL_REPO: "{repo}"
          TOOL_VERSION: "{version}"
          TOOL_SHA256: "" # Set it to pin the archive. Empty, the release's SHA256SUMS decides.
          REVIEW_LOOP_SIGNERS: ${{ vars.REVIEW_LOOP_SIGNERS }} # For require_signed: the lines of an allowed_signers file.
          PR_NUMBER: ${{ github.event.pull_request.number }}
          PR_BASE: ${{ github.event.pull_request.base.ref }}
          PR_FROM: ${{ github.event.pull_request.head.repo.clone_url }}
          PR_HEAD: ${{ github.event.pull_request.head.sha }}
        run: |
          {script}

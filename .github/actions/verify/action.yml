name: Verify the review
description: Passes a pull request only if git review-loop approved it. Check out with fetch-depth 0 first.

inputs:
  signers:
    description: The lines of an allowed_signers file, for require_signed
    default: ""
  sha256:
    description: The checksum of the archive for this runner. By default, the release's SHA256SUMS decides.
    default: ""
  tool-repo:
    description: The URL of the repository whose releases have the binary. By default, the one that this action is from.
    default: ""

runs:
  using: composite
  steps:
    - shell: bash
      env:
        TOOL_REPO: ${{ inputs.tool-repo }}
        TOOL_SHA256: ${{ inputs.sha256 }}
        REVIEW_LOOP_SIGNERS: ${{ inputs.signers }}
        ACTION_REPOSITORY: ${{ github.action_repository }}
        PR_NUMBER: ${{ github.event.pull_request.number }}
        PR_BASE: ${{ github.event.pull_request.base.ref }}
        PR_FROM: ${{ github.event.pull_request.head.repo.clone_url }}
        PR_HEAD: ${{ github.event.pull_request.head.sha }}
      run: '"$GITHUB_ACTION_PATH/run"'

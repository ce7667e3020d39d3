# Passes a merge request only if `git review-loop` approved it. Turn on "Pipelines must succeed".
# For require_signed, put the lines of an allowed_signers file in the CI/CD variable REVIEW_LOOP_SIGNERS.
review-loop-verify:
  image: buildpack-deps:trixie-scm
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  needs: []
  inherit:
    default: false
  variables:
    GIT_DEPTH: "0"
    GIT_SUBMODULE_STRATEGY: none
    TOOL_REPO: "{repo}"
    TOOL_VERSION: "{version}"
    TOOL_SHA256: "" # Set it to pin the archive. Empty, the release's SHA256SUMS decides.
  script:
    - |
      (
        PR_NUMBER=$CI_MERGE_REQUEST_IID
        PR_BASE=$CI_MERGE_REQUEST_TARGET_BRANCH_NAME
        PR_HEAD=${CI_MERGE_REQUEST_SOURCE_BRANCH_SHA:-$CI_COMMIT_SHA}
        PR_FROM=
        if [ "$CI_MERGE_REQUEST_SOURCE_PROJECT_URL" != "$CI_MERGE_REQUEST_PROJECT_URL" ]; then
            PR_FROM=$CI_MERGE_REQUEST_SOURCE_PROJECT_URL.git
        fi
        # In a fork's pipeline, origin is the fork. A runner may keep its clone between jobs.
        git remote remove upstream 2>/dev/null || true
        if [ "$CI_PROJECT_URL" != "$CI_MERGE_REQUEST_PROJECT_URL" ]; then
            git remote add upstream "$CI_MERGE_REQUEST_PROJECT_URL.git"
        fi

        {script}
      )

# Reviews a JavaScript workspace in three stages: read every package, fix each, and summarize the merged tree.
# Run it in the workspace's checkout:
#
#   sluice run monorepo-review.yaml
name: monorepo-review
budget_usd: 40

for_each:
  # A package waits for those that it imports, and is given their jobs' results.
  - packages: true
    key: review:{{path}}
    stage: 0
    agent: explore
    scope: { read: ["{{path}}"] }
    prompt: |
      Review the package in {{path}} for bugs. For each, give the file, the line, what goes wrong and how to fix it.
      Leave out matters of taste.

  - packages: true
    key: fix:{{path}}
    stage: 1
    depends_on: ["review:{{path}}"]
    scope: ["{{path}}"]
    setup: npm ci
    setup_inputs: [package-lock.json, "**/package.json"]
    # The review may have found nothing to fix.
    changes: optional
    verify: npm test --workspace {{path}} --if-present
    prompt: |
      Fix the bugs that the review found in {{path}}, with a test for each. Say which findings you rejected, and why.

jobs:
  - key: summary
    stage: 2
    scope: [REVIEW.md]
    prompt: |
      Write REVIEW.md from the results of the earlier stages: what was found, what was fixed and what is left.
      Check each claim against the code, which now holds every fix.

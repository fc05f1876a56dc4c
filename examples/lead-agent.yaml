# One agent decides how to split the work, and hands the parts to subagents. Their changes merge back into its
# workspace, and land as one commit. It needs this line at the top of sluice.toml:
#
#   max_spawn_depth = 1
#
# Run it in the project's checkout:
#
#   sluice run lead-agent.yaml
name: document-the-modules

jobs:
  - key: lead
    # Subagents stay inside this scope, and spend from this budget.
    scope: [docs]
    budget_usd: 20
    verify: test -s docs/index.md
    prompt: |
      Document this project for a new maintainer.

      1. Find its main modules, ten at most.
      2. In one turn, call `task` once for each, to write docs/<module>.md. Give each only that file as its scope.
      3. When they have reported, write docs/index.md, with a line and a link for each page.

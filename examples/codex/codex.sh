#!/bin/sh
# Runs Codex on the prompt from standard input, with Sluice's gateway as its provider.
# `codex exec` writes its final message to standard output, and everything else to standard error.

{
  cat
  if [ -n "$SLUICE_RESUMING" ]; then
    printf '\n\n%s\n' 'An earlier run of this task was interrupted or not accepted. Its changes are in place: see `git status`, and continue from there.'
  fi
} | codex exec \
  --model "$SLUICE_MODEL" \
  --sandbox danger-full-access \
  --skip-git-repo-check \
  -c 'model_provider="sluice"' \
  -c "model_providers.sluice={name=\"Sluice\", base_url=\"$OPENAI_BASE_URL\", env_key=\"OPENAI_API_KEY\", wire_api=\"responses\"}" \
  -

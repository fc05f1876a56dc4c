# Every API process reports the same sluice_* series, so each rule takes their `max` and never their `sum`.
groups:
  - name: sluice
    rules:
      - alert: SluiceDeadLettersGrowing
        expr: max(sluice_dead_letters - min_over_time(sluice_dead_letters[1h])) >= 3
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The dead-letter queue has grown by {{ $value }} jobs within an hour
          description: >-
            Run `sluice dlq` for the reasons and the likely fix of each. If a batch keeps failing the same way, pause it.
            Fix the cause and retry: the jobs resume from their checkpoints.

      - alert: SluiceProviderParked
        expr: max by (provider) (sluice_provider_parked) == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Provider {{ $labels.provider }} is parked
          description: >-
            Run `sluice limits` for the cause and the next probe. A spent quota needs time or credit, and a rejected key
            needs a new key and a restart. Its jobs keep their work and resume automatically.

      - alert: SluiceNoWorkers
        expr: max(sluice_workers) == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: No worker is alive
          description: >-
            Read the workers' logs, and check that they reach the same Redis as the API. Start one with `sluice worker`.
            Interrupted jobs resume from their checkpoints.

      # Only jobs that are ready count. A pause, a schedule, a quota or a dead dependency is a wait with a known cause.
      - alert: SluiceQueueStuck
        expr: |
          max(sluice_jobs_waiting{waiting_on=~"slot|rate_limit"}) > 0
          unless max(increase(sluice_jobs_finished_total[15m])) > 0
          unless max(increase(sluice_model_calls_total{outcome="ok"}[15m])) > 0
        for: 15m
        labels:
          severity: critical
        annotations:
          summary: Jobs are ready, but none ends and no model call is served
          description: >-
            Run `sluice status` to see what holds the slots, and `sluice logs` on those jobs. Cancel one that hangs in a
            command. If they wait on a rate limit, look at `sluice limits`. If nothing runs, restart the workers.

      - alert: SluiceBudgetNearlySpent
        expr: max by (budget, unit) (sluice_budget_spent_ratio) >= 0.8
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: A {{ $labels.budget }} budget ({{ $labels.unit }}) is {{ $value | humanizePercentage }} spent
          description: >-
            At the daily budget, jobs wait for the next day; raise it with `sluice limits`. At a batch's budget, its jobs
            fail with budget_exceeded; find it with `sluice status`, and raise it with PATCH /v1/batches/{id}.

      - alert: SluiceReceiverFailing
        expr: max by (receiver) (sluice_receiver_failing) == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Notifications to {{ $labels.receiver }} are failing
          description: >-
            Run `sluice doctor` for the error, and `sluice doctor --notify` to send a test message. Jobs are not held up,
            and the messages are kept.

      - alert: SluiceBatchStopped
        expr: max by (cause) (sluice_batches_stopped{cause!="user"}) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: A batch has stopped and waits for a person ({{ $labels.cause }})
          description: >-
            Run `sluice status` to find the batch, and `sluice status BATCH` for its next step. Resume it, retry or skip
            its dead jobs, or cancel it. Its work is kept.

      - alert: SluiceJobsFlagged
        expr: max by (kind) (increase(sluice_flags_total[1h])) > 0
        labels:
          severity: info
        annotations:
          summary: Jobs have succeeded with the flag {{ $labels.kind }}
          description: >-
            Run `sluice status --flag any`, and review those jobs before you publish or merge their batch. If more keep
            coming, pause the batch and correct its prompt.

      - alert: SluiceRepositoryUnreachable
        expr: max(sluice_jobs_waiting{waiting_on="repository"}) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value }} jobs wait for a git repository"
          description: >-
            Run `sluice status` for the repository and git's error. The jobs keep their work, and continue when it can
            be reached.

      - alert: SluicePublicationFailed
        expr: max(increase(sluice_publications_total{state="failed"}[1h])) > 0
        labels:
          severity: warning
        annotations:
          summary: A batch could not be published
          description: >-
            Run `sluice status` to find the batch and the error. Fix the cause, and repeat `sluice publish` with the
            same options. What was pushed is kept.

      - alert: SluiceCallsUnpriced
        expr: max(increase(sluice_unpriced_calls_total[1h])) > 0
        labels:
          severity: info
        annotations:
          summary: Some model calls have no price, so costs are too low
          description: >-
            Run `sluice report BATCH` to find the model whose cost is unknown. Give it a price in sluice.toml, and
            restart the daemon.

      # Without this alert, an outage would silence all the others.
      - alert: SluiceDown
        expr: absent(sluice_workers)
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: No Sluice API answers Prometheus
          description: >-
            Request /readyz. A 503 means that Redis is down, and no response means that the API is down. Start whichever
            is missing. Accepted jobs are kept.

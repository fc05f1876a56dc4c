# promtool test rules deploy/prometheus/alerts.test.yml
rule_files:
  - alerts.yml

evaluation_interval: 1m

tests:
  - name: new dead letters are counted once, and old ones do not alert
    interval: 1m
    input_series:
      - { series: 'sluice_dead_letters{instance="a"}', values: 40x9 44x90 }
      - { series: 'sluice_dead_letters{instance="b"}', values: 40x9 44x90 }
    alert_rule_test:
      - { eval_time: 9m, alertname: SluiceDeadLettersGrowing, exp_alerts: [] }
      - { eval_time: 14m, alertname: SluiceDeadLettersGrowing, exp_alerts: [] }
      - eval_time: 16m
        alertname: SluiceDeadLettersGrowing
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: The dead-letter queue has grown by 4 jobs within an hour
              description: &SluiceDeadLettersGrowing >-
                Run `sluice dlq` for the reasons and the likely fix of each. If a batch keeps failing the same way, pause
                it. Fix the cause and retry: the jobs resume from their checkpoints.
      - { eval_time: 75m, alertname: SluiceDeadLettersGrowing, exp_alerts: [] }

  - name: two dead jobs reported by two API processes do not count as four
    interval: 1m
    input_series:
      - { series: 'sluice_dead_letters{instance="a"}', values: 0x4 2x30 }
      - { series: 'sluice_dead_letters{instance="b"}', values: 0x4 2x30 }
    alert_rule_test:
      - { eval_time: 20m, alertname: SluiceDeadLettersGrowing, exp_alerts: [] }

  - name: a dead-letter queue that is being retried is not growing
    interval: 1m
    input_series:
      - { series: "sluice_dead_letters", values: 30-1x30 }
    alert_rule_test:
      - { eval_time: 20m, alertname: SluiceDeadLettersGrowing, exp_alerts: [] }

  - name: a provider that stays parked alerts, and a brief park does not
    interval: 1m
    input_series:
      - { series: 'sluice_provider_parked{provider="main",instance="a"}', values: 1x10 0x10 }
      - { series: 'sluice_provider_parked{provider="main",instance="b"}', values: 1x10 0x10 }
      - { series: 'sluice_provider_parked{provider="spare",instance="a"}', values: 0x3 1x2 0x14 }
    alert_rule_test:
      - { eval_time: 4m, alertname: SluiceProviderParked, exp_alerts: [] }
      - eval_time: 6m
        alertname: SluiceProviderParked
        exp_alerts:
          - exp_labels: { severity: warning, provider: main }
            exp_annotations:
              summary: Provider main is parked
              description: &SluiceProviderParked >-
                Run `sluice limits` for the cause and the next probe. A spent quota needs time or credit, and a rejected
                key needs a new key and a restart. Its jobs keep their work and resume automatically.
      - { eval_time: 12m, alertname: SluiceProviderParked, exp_alerts: [] }

  - name: workers that stay down alert, and a restart does not
    interval: 1m
    input_series:
      - { series: "sluice_workers", values: 2 0 2 2 0x5 1x5 }
    alert_rule_test:
      - { eval_time: 1m, alertname: SluiceNoWorkers, exp_alerts: [] }
      - eval_time: 7m
        alertname: SluiceNoWorkers
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: No worker is alive
              description: &SluiceNoWorkers >-
                Read the workers' logs, and check that they reach the same Redis as the API. Start one with `sluice
                worker`. Interrupted jobs resume from their checkpoints.
      - { eval_time: 11m, alertname: SluiceNoWorkers, exp_alerts: [] }

  - name: ready jobs whose calls all fail are stuck
    interval: 1m
    input_series:
      - { series: 'sluice_jobs_waiting{waiting_on="slot"}', values: 7x60 }
      - { series: 'sluice_jobs_finished_total{state="succeeded"}', values: 0+1x10 10x50 }
      - { series: 'sluice_model_calls_total{outcome="ok"}', values: 0+5x10 50x50 }
      - { series: 'sluice_model_calls_total{outcome="rate"}', values: 0+1x60 }
    alert_rule_test:
      - { eval_time: 30m, alertname: SluiceQueueStuck, exp_alerts: [] }
      - eval_time: 45m
        alertname: SluiceQueueStuck
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: Jobs are ready, but none ends and no model call is served
              description: &SluiceQueueStuck >-
                Run `sluice status` to see what holds the slots, and `sluice logs` on those jobs. Cancel one that hangs
                in a command. If they wait on a rate limit, look at `sluice limits`. If nothing runs, restart the
                workers.

  - name: long jobs that still call their model are not stuck
    interval: 1m
    input_series:
      - { series: 'sluice_jobs_waiting{waiting_on="slot"}', values: 7x60 }
      - { series: 'sluice_jobs_finished_total{state="succeeded"}', values: 0x60 }
      - { series: 'sluice_model_calls_total{outcome="ok"}', values: 0+1x60 }
    alert_rule_test:
      - { eval_time: 45m, alertname: SluiceQueueStuck, exp_alerts: [] }

  - name: jobs that end without a model are not stuck
    interval: 1m
    input_series:
      - { series: 'sluice_jobs_waiting{waiting_on="slot"}', values: 7x60 }
      - { series: 'sluice_jobs_finished_total{state="succeeded"}', values: 0+1x60 }
      - { series: 'sluice_model_calls_total{outcome="ok"}', values: 0x60 }
    alert_rule_test:
      - { eval_time: 45m, alertname: SluiceQueueStuck, exp_alerts: [] }

  - name: jobs that wait on purpose are not stuck
    interval: 1m
    input_series:
      - { series: 'sluice_jobs_waiting{waiting_on="slot"}', values: 0x60 }
      - { series: 'sluice_jobs_waiting{waiting_on="paused"}', values: 7x60 }
      - { series: 'sluice_jobs_waiting{waiting_on="schedule"}', values: 7x60 }
      - { series: 'sluice_jobs_waiting{waiting_on="quota"}', values: 7x60 }
      - { series: 'sluice_jobs_finished_total{state="succeeded"}', values: 0x60 }
      - { series: 'sluice_model_calls_total{outcome="ok"}', values: 0x60 }
    alert_rule_test:
      - { eval_time: 45m, alertname: SluiceQueueStuck, exp_alerts: [] }

  - name: each budget alerts separately, and once
    interval: 1m
    input_series:
      - { series: 'sluice_budget_spent_ratio{budget="daily",unit="usd",instance="a"}', values: 0.5x4 0.85x4 0x5 }
      - { series: 'sluice_budget_spent_ratio{budget="daily",unit="usd",instance="b"}', values: 0.5x4 0.85x4 0x5 }
      - { series: 'sluice_budget_spent_ratio{budget="batch",unit="tokens",instance="a"}', values: 0.79x11 0.9x5 }
    alert_rule_test:
      - { eval_time: 4m, alertname: SluiceBudgetNearlySpent, exp_alerts: [] }
      - eval_time: 7m
        alertname: SluiceBudgetNearlySpent
        exp_alerts:
          - exp_labels: { severity: warning, budget: daily, unit: usd }
            exp_annotations:
              summary: A daily budget (usd) is 85% spent
              description: &SluiceBudgetNearlySpent >-
                At the daily budget, jobs wait for the next day; raise it with `sluice limits`. At a batch's budget, its
                jobs fail with budget_exceeded; find it with `sluice status`, and raise it with PATCH /v1/batches/{id}.
      - { eval_time: 11m, alertname: SluiceBudgetNearlySpent, exp_alerts: [] }
      - eval_time: 14m
        alertname: SluiceBudgetNearlySpent
        exp_alerts:
          - exp_labels: { severity: warning, budget: batch, unit: tokens }
            exp_annotations:
              summary: A batch budget (tokens) is 90% spent
              description: *SluiceBudgetNearlySpent

  - name: one API process is enough, and none is an outage
    interval: 1m
    input_series:
      - { series: 'sluice_workers{instance="a"}', values: 1x2 stale }
      - { series: 'sluice_workers{instance="b"}', values: 1x9 stale }
    alert_rule_test:
      - { eval_time: 8m, alertname: SluiceDown, exp_alerts: [] }
      - eval_time: 13m
        alertname: SluiceDown
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: No Sluice API answers Prometheus
              description: &SluiceDown >-
                Request /readyz. A 503 means that Redis is down, and no response means that the API is down. Start
                whichever is missing. Accepted jobs are kept.
      - { eval_time: 13m, alertname: SluiceNoWorkers, exp_alerts: [] }

  - name: a receiver that fails for long, and not one that recovers
    interval: 1m
    input_series:
      - { series: 'sluice_receiver_failing{receiver="team",instance="a"}', values: 1x20 }
      - { series: 'sluice_receiver_failing{receiver="phone",instance="a"}', values: 1x10 0x10 }
    alert_rule_test:
      - { eval_time: 14m, alertname: SluiceReceiverFailing, exp_alerts: [] }
      - eval_time: 18m
        alertname: SluiceReceiverFailing
        exp_alerts:
          - exp_labels: { severity: warning, receiver: team }
            exp_annotations:
              summary: Notifications to team are failing
              description: >-
                Run `sluice doctor` for the error, and `sluice doctor --notify` to send a test message. Jobs are not
                held up, and the messages are kept.

  - name: a batch that stopped by itself alerts, and one that a user paused does not
    interval: 1m
    input_series:
      - { series: 'sluice_batches_stopped{cause="canary",instance="a"}', values: 1x20 0x10 }
      - { series: 'sluice_batches_stopped{cause="canary",instance="b"}', values: 1x20 0x10 }
      - { series: 'sluice_batches_stopped{cause="user",instance="a"}', values: 1x30 }
    alert_rule_test:
      - { eval_time: 14m, alertname: SluiceBatchStopped, exp_alerts: [] }
      - eval_time: 18m
        alertname: SluiceBatchStopped
        exp_alerts:
          - exp_labels: { severity: warning, cause: canary }
            exp_annotations:
              summary: A batch has stopped and waits for a person (canary)
              description: >-
                Run `sluice status` to find the batch, and `sluice status BATCH` for its next step. Resume it, retry or
                skip its dead jobs, or cancel it. Its work is kept.
      - { eval_time: 25m, alertname: SluiceBatchStopped, exp_alerts: [] }

  - name: a new flag alerts for an hour, and old ones do not
    interval: 1m
    input_series:
      - { series: 'sluice_flags_total{kind="tests_weakened"}', values: 7x9 8x80 }
      - { series: 'sluice_flags_total{kind="no_changes"}', values: 3x90 }
    alert_rule_test:
      - { eval_time: 9m, alertname: SluiceJobsFlagged, exp_alerts: [] }
      - eval_time: 11m
        alertname: SluiceJobsFlagged
        exp_alerts:
          - exp_labels: { severity: info, kind: tests_weakened }
            exp_annotations:
              summary: Jobs have succeeded with the flag tests_weakened
              description: >-
                Run `sluice status --flag any`, and review those jobs before you publish or merge their batch. If more
                keep coming, pause the batch and correct its prompt.
      - { eval_time: 75m, alertname: SluiceJobsFlagged, exp_alerts: [] }

  - name: a long wait for a repository alerts, and other waits do not
    interval: 1m
    input_series:
      - { series: 'sluice_jobs_waiting{waiting_on="repository",instance="a"}', values: 4x20 0x10 }
      - { series: 'sluice_jobs_waiting{waiting_on="repository",instance="b"}', values: 4x20 0x10 }
      - { series: 'sluice_jobs_waiting{waiting_on="schedule",instance="a"}', values: 9x30 }
    alert_rule_test:
      - { eval_time: 14m, alertname: SluiceRepositoryUnreachable, exp_alerts: [] }
      - eval_time: 18m
        alertname: SluiceRepositoryUnreachable
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: 4 jobs wait for a git repository
              description: >-
                Run `sluice status` for the repository and git's error. The jobs keep their work, and continue when it
                can be reached.
      - { eval_time: 25m, alertname: SluiceRepositoryUnreachable, exp_alerts: [] }

  - name: a failed publication alerts, and one that is done does not
    interval: 1m
    input_series:
      - { series: 'sluice_publications_total{state="failed"}', values: 0x9 1x80 }
      - { series: 'sluice_publications_total{state="done"}', values: 0+1x90 }
    alert_rule_test:
      - { eval_time: 9m, alertname: SluicePublicationFailed, exp_alerts: [] }
      - eval_time: 11m
        alertname: SluicePublicationFailed
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: A batch could not be published
              description: >-
                Run `sluice status` to find the batch and the error. Fix the cause, and repeat `sluice publish` with the
                same options. What was pushed is kept.
      - { eval_time: 75m, alertname: SluicePublicationFailed, exp_alerts: [] }

  - name: new unpriced calls alert, and old ones do not
    interval: 1m
    input_series:
      - { series: "sluice_unpriced_calls_total", values: 5x9 6x80 }
    alert_rule_test:
      - { eval_time: 9m, alertname: SluiceCallsUnpriced, exp_alerts: [] }
      - eval_time: 11m
        alertname: SluiceCallsUnpriced
        exp_alerts:
          - exp_labels: { severity: info }
            exp_annotations:
              summary: Some model calls have no price, so costs are too low
              description: >-
                Run `sluice report BATCH` to find the model whose cost is unknown. Give it a price in sluice.toml, and
                restart the daemon.
      - { eval_time: 75m, alertname: SluiceCallsUnpriced, exp_alerts: [] }

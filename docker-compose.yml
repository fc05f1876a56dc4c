# Copy .env.example to .env and fill it in, then: docker compose up -d --build --scale worker=2
# docs/install.md has the rest.
name: sluice

x-service: &service
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: json-file
    options: { max-size: 20m, max-file: "5" }

x-sluice: &sluice
  <<: *service
  build:
    context: .
    args:
      SLUICE_UID: ${SLUICE_UID:-1000}
      SLUICE_GID: ${SLUICE_GID:-1000}
  # Agents' commands leave orphans, which Node would never reap.
  init: true
  # Above shutdown_grace_seconds, so that replies which are being paid for are saved.
  stop_grace_period: 30s
  depends_on:
    redis: { condition: service_healthy }

# The image's launcher makes REDIS_URL from the password, because Compose cannot percent-encode.
x-environment: &environment
  REDIS_PASSWORD: &redis-password ${REDIS_PASSWORD:?Set it in .env, to the output of openssl rand -hex 32}
  SLUICE_CONFIG: /etc/sluice.toml
  SLUICE_MODEL: ${SLUICE_MODEL:-}
  SLUICE_LOG_LEVEL: ${SLUICE_LOG_LEVEL:-}
  CLAUDE_CODE_MAX_CONCURRENT_SUBAGENTS: ${CLAUDE_CODE_MAX_CONCURRENT_SUBAGENTS:-}
  ANTHROPIC_BASE_URL: ${ANTHROPIC_BASE_URL:-}
  OPENAI_BASE_URL: ${OPENAI_BASE_URL:-}

x-config: &config
  type: bind
  source: ${SLUICE_CONFIG:-./deploy/docker/sluice.toml}
  target: /etc/sluice.toml
  read_only: true
  bind: { create_host_path: false }

# A job names its repository by path, so the path is the same on the host, in the API and in every worker.
x-repositories: &repositories
  type: bind
  source: &repos ${SLUICE_REPOS:?Set it in .env, to the absolute path of the folder that holds your repositories}
  target: *repos
  bind: { create_host_path: false }

services:
  redis:
    <<: *service
    image: redis:7.4.7-alpine
    user: redis
    # A list, so that no shell reads the password.
    command:
      - redis-server
      - --appendonly
      - "yes"
      - --appendfsync
      - everysec
      - --maxmemory-policy
      - noeviction
      # Sluice refuses new jobs near this limit, which leaves room for checkpoints.
      - --maxmemory
      - ${REDIS_MAXMEMORY:-2gb}
      - --requirepass
      - *redis-password
    environment:
      REDISCLI_AUTH: *redis-password
    volumes: ["redis:/data"]
    networks: [jobs]
    stop_grace_period: 30s
    healthcheck:
      # redis-cli exits with 0 on an error reply too, such as the one it gets while the data loads.
      test: [CMD-SHELL, redis-cli ping | grep -qx PONG]
      interval: 5s
      timeout: 3s
      start_period: 2m

  api:
    <<: *sluice
    command: [serve, --workers, "0"]
    environment:
      <<: *environment
      SLUICE_TOKEN: ${SLUICE_TOKEN:?Set it in .env, to the output of openssl rand -hex 32}
      # The API calls no model. It only has to know which provider the workers' keys imply.
      ANTHROPIC_API_KEY: ${ANTHROPIC_API_KEY:+withheld}
      ANTHROPIC_AUTH_TOKEN: ${ANTHROPIC_AUTH_TOKEN:+withheld}
      OPENAI_API_KEY: ${OPENAI_API_KEY:+withheld}
    ports: ["127.0.0.1:${SLUICE_PORT:-7474}:7474"]
    volumes: ["api:/var/lib/sluice", *config, *repositories]
    networks: [jobs, monitoring]
    healthcheck:
      test: [CMD, curl, -fsS, --noproxy, "*", "http://127.0.0.1:7474/readyz"]
      interval: 10s
      timeout: 5s
      start_period: 30s

  worker:
    <<: *sluice
    command: [worker]
    environment:
      <<: *environment
      ANTHROPIC_API_KEY: ${ANTHROPIC_API_KEY:-}
      ANTHROPIC_AUTH_TOKEN: ${ANTHROPIC_AUTH_TOKEN:-}
      OPENAI_API_KEY: ${OPENAI_API_KEY:-}
    env_file:
      - { path: ./deploy/docker/worker.env, required: false }
    # Replicas share one volume, and so one mirror of each repository. A workspace is named after its owner's PID
    # namespace as well as its process id, so no replica mistakes another's workspace for an abandoned one.
    volumes: ["workers:/var/lib/sluice", *config, *repositories]
    networks: [jobs]
    healthcheck:
      test: [CMD, node, /app/deploy/docker/worker-health.mjs]
      interval: 15s
      timeout: 10s
      start_period: 30s

  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.1
    ports: ["127.0.0.1:${PROMETHEUS_PORT:-9090}:9090"]
    volumes:
      - ./deploy/prometheus/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./deploy/prometheus/alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus:/prometheus
    networks: [monitoring]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]
      interval: 10s
      timeout: 5s
      start_period: 1m

  grafana:
    <<: *service
    image: grafana/grafana:12.3.1
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?Set it in .env, to the output of openssl rand -hex 32}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    ports: ["127.0.0.1:${GRAFANA_PORT:-3000}:3000"]
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/dashboards:/var/lib/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    networks: [monitoring]
    depends_on: [prometheus]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]
      interval: 10s
      timeout: 5s
      start_period: 1m

# Agents' commands share their worker's network, and Prometheus has no login.
networks:
  jobs:
  monitoring:

volumes:
  redis:
  api:
  workers:
  prometheus:
  grafana:

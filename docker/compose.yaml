# Prefect, MLflow, PostgreSQL and the worker. docs/docker.md says what docker/.env must hold.
name: pairclust

x-image: &image
  build:
    context: ..
    dockerfile: docker/Dockerfile
    target: cpu
    args:
      USER_ID: ${USER_ID:-1000}
      COMMIT: ${COMMIT:-}
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-quiet: &quiet
  DO_NOT_TRACK: "1"
  MLFLOW_DISABLE_TELEMETRY: "true"
  MLFLOW_MODEL_CATALOG_URI: ""
  PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY: "false"
  PREFECT_SERVER_ANALYTICS_ENABLED: "false"
  PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT: "false"

x-checks: &checks
  interval: 10s
  timeout: 10s
  retries: 6
  start_period: 3m

services:
  postgres:
    image: postgres:17-bookworm
    user: postgres
    restart: unless-stopped
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    environment:
      POSTGRES_USER: pairclust
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put a password of letters and digits in docker/.env}
    volumes:
      - postgres:/var/lib/postgresql/data
      - ./databases.sql:/docker-entrypoint-initdb.d/databases.sql:ro
    networks: [database]
    healthcheck:
      <<: *checks
      # Over TCP, which is off while the databases are being created.
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, pairclust, --dbname, mlflow]

  prefect:
    <<: *image
    command: [prefect, server, start, --host, 0.0.0.0, --port, "4200"]
    environment:
      <<: *quiet
      PREFECT_SERVER_DATABASE_CONNECTION_URL: postgresql+asyncpg://pairclust:${POSTGRES_PASSWORD}@postgres:5432/prefect
      PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS: http://127.0.0.1:${PREFECT_PORT:-4200}
      PREFECT_SERVER_UI_API_URL: /api
      PREFECT_SERVER_UI_STATIC_DIRECTORY: /home/pairclust/ui
    ports: ["127.0.0.1:${PREFECT_PORT:-4200}:4200"]
    networks: [default, database]
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      <<: *checks
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:4200/api/ready')"]

  mlflow:
    <<: *image
    command: [mlflow, server, --host, 0.0.0.0, --port, "5000", --workers, "1", --artifacts-destination, /artifacts]
    environment:
      <<: *quiet
      MLFLOW_BACKEND_STORE_URI: postgresql+psycopg2://pairclust:${POSTGRES_PASSWORD}@postgres:5432/mlflow
      MLFLOW_ENABLE_AI_GATEWAY: "false"
      MLFLOW_SERVER_ALLOWED_HOSTS: mlflow:5000,127.0.0.1:*,localhost:*
      MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false"
    ports: ["127.0.0.1:${MLFLOW_PORT:-5000}:5000"]
    volumes:
      - artifacts:/artifacts
    networks: [default, database]
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      <<: *checks
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:5000/health')"]

  worker:
    <<: *image
    command: [python, -m, flows, worker]
    environment:
      <<: *quiet
      MLFLOW_TRACKING_URI: http://mlflow:5000
      PREFECT_API_URL: http://prefect:4200/api
      PREFECT_RUNNER_SERVER_ENABLE: "true"
      PREFECT_RUNNER_SERVER_HOST: 127.0.0.1
      PREFECT_RUNNER_SERVER_PORT: "8080"
    volumes:
      - workspace:/workspace
      - library:/workspace/data/library
      - cache:/home/pairclust/.cache
      - ../params.yaml:/workspace/params.yaml:ro
      - type: bind
        source: ${DATA:?put the path of the folder that holds your data in docker/.env}
        target: /data
        read_only: true
        bind: {create_host_path: false}
    stop_grace_period: 1m
    depends_on:
      prefect: {condition: service_healthy}
      mlflow: {condition: service_healthy}
    healthcheck:
      <<: *checks
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8080/health')"]

networks:
  database:
    internal: true

volumes:
  postgres:
  artifacts:
  workspace:
  library:
  cache:

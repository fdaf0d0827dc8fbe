name: metraz

x-image: &image
  build:
    context: ..
    dockerfile: docker/Dockerfile

services:
  db:
    <<: *image
    restart: unless-stopped
    command: postgres -c shared_buffers=256MB -c work_mem=32MB -c max_wal_size=4GB -c random_page_cost=1.1
    shm_size: 512mb
    environment:
      POSTGRES_DB: metraz
      POSTGRES_PASSWORD: ${METRAZ_ADMIN_PASSWORD:?copy .env.example to .env and fill it in}
      POSTGRES_INITDB_ARGS: --auth-host=scram-sha-256
      # The volume hides the path file that `metraz db install` put in the server account's home.
      PYTHONPATH: /usr/lib/postgresql/18/lib/metraz
    ports:
      - 127.0.0.1:${METRAZ_PORT:-5432}:5432
    volumes:
      - data:/var/lib/postgresql
    healthcheck:
      # Over TCP, since the server that initialises the volume listens on its socket alone.
      test: [CMD, pg_isready, --quiet, --host=127.0.0.1, --username=postgres, --dbname=metraz]
      interval: 5s
      retries: 12
      start_period: 5m

  set-up:
    <<: *image
    user: loader
    entrypoint: [sh, /usr/src/metraz/docker/set-up.sh]
    environment:
      METRAZ_DATABASE_URL: postgresql://postgres@db/metraz
      PGPASSWORD: ${METRAZ_ADMIN_PASSWORD:?copy .env.example to .env and fill it in}
      METRAZ_PASSWORD: ${METRAZ_PASSWORD:?copy .env.example to .env and fill it in}
    depends_on:
      db: {condition: service_healthy}

  loader:
    <<: *image
    restart: unless-stopped
    init: true
    user: loader
    working_dir: /home/loader
    entrypoint: [sh, /usr/src/metraz/docker/follow.sh]
    environment: &appraiser
      METRAZ_DATABASE_URL: postgresql://appraiser@db/metraz
      PGPASSWORD: ${METRAZ_PASSWORD:?copy .env.example to .env and fill it in}
      METRAZ_COUNTIES: ${METRAZ_COUNTIES:-}
      METRAZ_RELOAD_EVERY: ${METRAZ_RELOAD_EVERY:-24h}
      METRAZ_BASE_URL: ${METRAZ_BASE_URL:-}
      METRAZ_BDOT10K_URL: ${METRAZ_BDOT10K_URL:-}
      METRAZ_LOD2_URL: ${METRAZ_LOD2_URL:-}
      METRAZ_LOD1_URL: ${METRAZ_LOD1_URL:-}
      METRAZ_RCN_URL: ${METRAZ_RCN_URL:-}
    volumes:
      - files:/home/loader
    depends_on:
      set-up: {condition: service_completed_successfully}

  workbench:
    <<: *image
    restart: unless-stopped
    init: true
    user: loader
    working_dir: /home/loader
    entrypoint: [metraz, serve, --no-browser, --host=0.0.0.0, --port=8080]
    environment:
      <<: *appraiser
      METRAZ_WORKBENCH_PASSWORD: ${METRAZ_PASSWORD:?copy .env.example to .env and fill it in}
    ports:
      - 127.0.0.1:${METRAZ_WORKBENCH_PORT:-8080}:8080
    # The loader reloads the files that are dropped in.
    volumes:
      - files:/home/loader
    depends_on:
      set-up: {condition: service_completed_successfully}

volumes:
  data:
  files:

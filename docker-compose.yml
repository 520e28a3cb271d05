# Set AFFETTO_TOKEN and GRAFANA_PASSWORD, and then:
#   docker compose --profile cpu up    (or --profile triton-cpu, or --profile gpu)
# AFFETTO_KEYS names a folder with a keys.csv. RIVA_PORT and WYOMING_PORT open those APIs.
name: affetto

x-server: &server
  environment:
    AFFETTO_TOKEN: ${AFFETTO_TOKEN:?set it to a secret of 16 or more characters}
  command: >-
    --repository=/opt/repository
    ${AFFETTO_KEYS:+--keys=/etc/affetto/keys.csv}
    ${RIVA_PORT:+--riva-port=50051}
    ${WYOMING_PORT:+--wyoming-port=10200 --allow-anonymous}
  ports:
    - 127.0.0.1:8001:8001
    - 127.0.0.1:8080:8080
    # Unless it is set, each gets a free port, behind which nothing listens.
    - 127.0.0.1:${RIVA_PORT:-}:50051
    - 127.0.0.1:${WYOMING_PORT:-}:10200
  networks:
    default:
      aliases: [affetto]
  volumes:
    - cache:/home/affetto/.cache
    # The folder, since a mounted file would not follow an editor that saves by renaming.
    - ${AFFETTO_KEYS:-no-keys}:/etc/affetto:ro
  # Triton's Python backend passes every tensor through shared memory, sources of 300 MB too.
  shm_size: 2gb
  init: true
  stop_grace_period: 60s
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  healthcheck:
    test: [CMD, python3, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8080/ready')"]
    interval: 10s
    timeout: 5s
    start_period: 30m

services:
  cpu:
    <<: *server
    profiles: [cpu]
    build: {context: ., dockerfile: deploy/docker/cpu.Dockerfile}

  triton-cpu:
    <<: *server
    profiles: [triton-cpu]
    build: {context: ., dockerfile: deploy/docker/triton.Dockerfile, target: cpu}

  gpu:
    <<: *server
    profiles: [gpu]
    build: {context: ., dockerfile: deploy/docker/triton.Dockerfile, target: gpu}
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: [127.0.0.1:9090:9090]
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    restart: unless-stopped
    healthcheck:
      test: [CMD, wget, -qO-, "http://127.0.0.1:9090/-/ready"]

  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it to the password for admin}
    ports: [127.0.0.1:3000:3000]
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - grafana:/var/lib/grafana
    depends_on: [prometheus]
    restart: unless-stopped
    healthcheck:
      test: [CMD, wget, -qO-, "http://127.0.0.1:3000/api/health"]

volumes:
  cache:
  no-keys:
  prometheus:
  grafana:

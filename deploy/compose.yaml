# Three nodes on one machine, to try a cluster out. It speaks no TLS, so its
# ports are published on loopback alone. docs/install.md has the commands.
name: kingfleet

x-node: &node
  build: ..
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  ulimits:
    nofile: 1048576
  depends_on:
    postgres: {condition: service_healthy}
    zookeeper: {condition: service_healthy}
  environment:
    KINGFLEET_ADMIN_TOKEN: ${KINGFLEET_TOKEN:?set it to a long random text}
    KINGFLEET_POSTGRES: postgres://kingfleet@postgres/kingfleet?sslmode=disable
    PGPASSWORD: &password ${POSTGRES_PASSWORD:?set it to a long random text}
    KINGFLEET_ZOOKEEPER: zookeeper:2181
    KINGFLEET_ALLOW_PLAINTEXT: "true"

services:
  node1:
    <<: *node
    command: serve --node-name node1 --peer node1:1884
    ports: ["127.0.0.1:8081:8080", "127.0.0.1:1881:1883"]
  node2:
    <<: *node
    command: serve --node-name node2 --peer node2:1884
    ports: ["127.0.0.1:8082:8080", "127.0.0.1:1882:1883"]
  node3:
    <<: *node
    command: serve --node-name node3 --peer node3:1884
    ports: ["127.0.0.1:8083:8080", "127.0.0.1:1883:1883"]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: kingfleet
      POSTGRES_PASSWORD: *password
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, as the server that sets up the database answers on the socket alone.
      test: pg_isready --host 127.0.0.1 --username kingfleet
      interval: 2s
      retries: 60

  zookeeper:
    image: zookeeper:3.9
    restart: unless-stopped
    environment:
      ZOO_AUTOPURGE_PURGEINTERVAL: "24"
    volumes: ["zookeeper:/data", "zookeeper-log:/datalog"]
    healthcheck:
      test: [CMD, bash, -c, "exec 3<>/dev/tcp/127.0.0.1/2181 && echo srvr >&3 && grep -q ^Mode <&3"]
      interval: 2s
      retries: 60

volumes:
  postgres:
  zookeeper:
  zookeeper-log:

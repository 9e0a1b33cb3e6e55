# docker compose -f docker/compose.yaml up         on the GPU, with NVIDIA's container toolkit
# docker compose -f docker/compose.yaml up cpu     without one
#
# The port is published on loopback. Set RASTERD_TOKEN before you publish it any wider.
# Set RASTERD_STORE_DIR=/var/lib/rasterd to keep stored images in the volume "store".
name: rasterd

x-common: &common
  ports: ["127.0.0.1:8080:8080"]
  volumes: ["kernel-cache:/var/cache/rasterd", "store:/var/lib/rasterd"]
  restart: unless-stopped
  # Longer than the setting "timeout", so that accepted jobs finish.
  stop_grace_period: 45s
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  gpu:
    <<: *common
    image: rasterd:cuda
    build: {context: .., dockerfile: docker/Dockerfile.cuda}
    environment:
      # Docker restarts a container that exits, but not one that is unhealthy.
      RASTERD_REQUIRE: cuda
      RASTERD_EXIT_WHEN_UNFIT: "true"
      RASTERD_STORE_DIR:
      RASTERD_TOKEN:
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: all, capabilities: [gpu, compute, utility, video]}

  cpu:
    <<: *common
    profiles: [cpu]
    image: rasterd:cpu
    build: {context: .., dockerfile: docker/Dockerfile}
    environment:
      RASTERD_STORE_DIR:
      RASTERD_TOKEN:

volumes:
  kernel-cache:
  store:

# docker compose -f docker/compose.yaml run --rm cpu train seed=1      (or: gpu)
# docker compose -f docker/compose.yaml up tensorboard                 (http://localhost:6006)
services:
  cpu: &vocallearn
    build: {context: .., dockerfile: docker/Dockerfile}
    image: vocallearn
    platform: linux/amd64  # VocalTractLab has no wheel for Linux on Arm
    shm_size: 2gb  # for DDP
    user: "${HOST_USER:-1000:1000}"  # owns what is written: export HOST_USER=$(id -u):$(id -g)
    volumes: ["..:/project"]
  gpu:
    <<: *vocallearn
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: all, capabilities: [gpu]}]
  tensorboard:
    <<: *vocallearn
    entrypoint: [tensorboard, --logdir, runs, --bind_all]
    ports: ["127.0.0.1:6006:6006"]

# docker compose -f docker/compose.yaml run --rm cpu train seed=1      (or: gpu)
# docker compose -f docker/compose.yaml up tensorboard                 (http://localhost:6006)
services:
  cpu: &vocallearn
    build: {context: .., dockerfile: docker/Dockerfile}
    image: vocallearn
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

# Gives the worker the CUDA image and a GPU: docker compose -f docker/compose.yaml -f docker/compose.cuda.yaml up
services:
  worker:
    build:
      target: cuda
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: 1, capabilities: [gpu]}

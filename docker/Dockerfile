# Two images, built from the root of the checkout:
#   docker build -f docker/Dockerfile --target cpu -t pairclust:cpu .
#   docker build -f docker/Dockerfile --target cuda -t pairclust:cuda .

FROM python:3.14-slim-bookworm AS base
# MLflow looks for git as it starts a run.
RUN apt-get update && apt-get install --yes --no-install-recommends git && rm -rf /var/lib/apt/lists/*
# The user must be able to read the data that is mounted. Without --no-log-init, a large id makes a huge layer.
ARG USER_ID=1000
RUN useradd --no-log-init --uid "$USER_ID" --create-home pairclust \
    && install -d -o pairclust -g pairclust /workspace /artifacts /home/pairclust/.cache
ENV PIP_NO_CACHE_DIR=1 \
    PIP_CONSTRAINT=/app/constraints.txt \
    PYTHONUNBUFFERED=1 \
    NUMBA_CACHE_DIR=/home/pairclust/kernels \
    DVC_SITE_CACHE_DIR=/home/pairclust/.cache/dvc
COPY constraints.txt /app/
WORKDIR /workspace
CMD ["pairclust", "--help"]

# PyTorch's and faiss's wheels bring their CUDA libraries, so the host needs only the driver.
FROM base AS cuda
ENV NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=compute,utility
RUN pip install torch
COPY . /app
RUN chmod -R a+rX /app && pip install --editable "/app[pipeline,photos,dask,gpu]" psycopg2-binary
USER pairclust
RUN sh /app/docker/workspace.sh /app
ARG COMMIT=""
ENV PAIRCLUST_COMMIT=$COMMIT

# Last, so that it is the default.
FROM base AS cpu
RUN pip install --index-url https://download.pytorch.org/whl/cpu --no-deps torch
COPY . /app
RUN chmod -R a+rX /app && pip install --editable "/app[pipeline,photos,dask,cpu]" psycopg2-binary
USER pairclust
RUN sh /app/docker/workspace.sh /app
ARG COMMIT=""
ENV PAIRCLUST_COMMIT=$COMMIT

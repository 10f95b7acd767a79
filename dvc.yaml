# The stage graph. Each stage lists the data, then the code, that its results depend on.
stages:
  ingest:
    cmd: python -m flows ingest
    deps:
      - ${ingest.folder}
      - flows/hashes.py
      - flows/ingest.py
      - flows/params.py
      - flows/stage.py
      - flows/store.py
      - src/pairclust/compute
      - src/pairclust/formats
      - src/pairclust/knn
      - src/pairclust/link
      - src/pairclust/settings
    params:
      - ingest
    outs:
      - outputs/faces/train
      - outputs/faces/validation
      - outputs/faces/test
      - outputs/hashes.json
    metrics:
      - outputs/metrics/ingest.json

  knn:
    cmd: python -m flows knn
    deps:
      - outputs/faces/train
      - outputs/faces/validation
      - outputs/faces/test
      - flows/knn.py
      - flows/params.py
      - flows/stage.py
      - flows/store.py
      - src/pairclust/compute
      - src/pairclust/formats
      - src/pairclust/knn
      - src/pairclust/link
      - src/pairclust/settings
    params:
      - knn
      - mine.method
      - mine.k
    outs:
      - outputs/graphs/train.npz
      - outputs/graphs/validation.npz
      - outputs/graphs/test.npz
    metrics:
      - outputs/metrics/knn.json

  mine:
    cmd: python -m flows mine
    deps:
      - outputs/faces/train
      - outputs/graphs/train.npz
      - flows/mine.py
      - flows/params.py
      - flows/sets.py
      - flows/stage.py
      - flows/store.py
      - src/pairclust/compute
      - src/pairclust/formats
      - src/pairclust/knn
      - src/pairclust/link
      - src/pairclust/settings
    params:
      - mine
    outs:
      - outputs/examples.npz
    metrics:
      - outputs/metrics/mine.json

  train:
    cmd: python -m flows train
    deps:
      - outputs/faces/train
      - outputs/faces/validation
      - outputs/graphs/train.npz
      - outputs/graphs/validation.npz
      - outputs/examples.npz
      - flows/params.py
      - flows/sets.py
      - flows/stage.py
      - flows/store.py
      - flows/train.py
      - src/pairclust/compute
      - src/pairclust/formats
      - src/pairclust/knn
      - src/pairclust/link
      - src/pairclust/metrics.py
      - src/pairclust/settings
    params:
      - train
    outs:
      - outputs/model.safetensors
      - outputs/loss.csv
    metrics:
      - outputs/metrics/train.json

  infer:
    cmd: python -m flows infer
    deps:
      - outputs/faces/test
      - outputs/graphs/test.npz
      - outputs/model.safetensors
      - flows/infer.py
      - flows/params.py
      - flows/stage.py
      - flows/store.py
      - src/pairclust/compute
      - src/pairclust/formats
      - src/pairclust/knn
      - src/pairclust/link
      - src/pairclust/metrics.py
      - src/pairclust/settings
    params:
      - infer
    outs:
      - outputs/clusters.csv
    metrics:
      - outputs/metrics/infer.json

  evaluate:
    cmd: python -m flows evaluate
    deps:
      - outputs/faces/test
      - outputs/clusters.csv
      - outputs/model.safetensors
      - outputs/loss.csv
      - outputs/hashes.json
      - outputs/metrics/ingest.json
      - outputs/metrics/knn.json
      - outputs/metrics/mine.json
      - outputs/metrics/train.json
      - outputs/metrics/infer.json
      - flows/evaluate.py
      - flows/hashes.py
      - flows/params.py
      - flows/pipeline_run.py
      - flows/pyfunc.py
      - flows/registry.py
      - flows/stage.py
      - flows/store.py
      - flows/tracking.py
      - src/pairclust/formats
      - src/pairclust/metrics.py
      - src/pairclust/settings
    params:
      - tracking
    outs:
      - outputs/sizes.csv
      - outputs/run.json
    metrics:
      - outputs/metrics/evaluate.json

plots:
  - Training loss:
      x: epoch
      y:
        outputs/loss.csv: loss
  - Cluster sizes:
      template: scatter
      x: size
      y:
        outputs/sizes.csv: clusters

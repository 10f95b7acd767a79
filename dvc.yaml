# The stage graph. Each stage lists the data, then the code, that its results depend on.
vars:
  - iqmeans: {}  # the jobs in params.yaml are added to these

stages:
  ingest:
    cmd: python -m flows ingest
    deps:
      - ${ingest.folder}
      - flows/demo.py
      - flows/hashes.py
      - flows/ingest.py
      - flows/params.py
      - flows/sets.py
      - flows/split.py
      - flows/stage.py
      - flows/store.py
      - src/pairclust/compute
      - src/pairclust/embed
      - src/pairclust/formats
      - src/pairclust/inputs.py
      - src/pairclust/knn
      - src/pairclust/link
      - src/pairclust/settings
      - src/pairclust/synthetic.py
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
      - flows/sets.py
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
      - flows/sets.py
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
      - flows/evaluate.py
      - flows/params.py
      - flows/sets.py
      - flows/stage.py
      - flows/store.py
      - src/pairclust/compute
      - src/pairclust/formats
      - src/pairclust/knn
      - src/pairclust/link
      - src/pairclust/metrics.py
      - src/pairclust/report
      - src/pairclust/settings
    outs:
      - outputs/sizes.csv
      - outputs/report.html
    metrics:
      - outputs/metrics/evaluate.json

  # Apart from the others, so that a tracking server that is down costs them nothing.
  record:
    cmd: python -m flows record
    deps:
      - outputs/faces/train
      - outputs/faces/validation
      - outputs/model.safetensors
      - outputs/loss.csv
      - outputs/sizes.csv
      - outputs/hashes.json
      - outputs/metrics/ingest.json
      - outputs/metrics/knn.json
      - outputs/metrics/mine.json
      - outputs/metrics/train.json
      - outputs/metrics/infer.json
      - outputs/metrics/evaluate.json
      - flows/champion.py
      - flows/contest.py
      - flows/hashes.py
      - flows/params.py
      - flows/pyfunc.py
      - flows/record.py
      - flows/registry.py
      - flows/sets.py
      - flows/stage.py
      - flows/store.py
      - flows/tracking.py
      - src/pairclust/compute
      - src/pairclust/formats
      - src/pairclust/knn
      - src/pairclust/link
      - src/pairclust/metrics.py
      - src/pairclust/settings
    params:
      - ingest
      - knn
      - mine
      - train
      - infer
      - tracking
    outs:
      - outputs/run.json

  iqmeans:
    foreach: ${iqmeans}
    do:
      cmd: python -m flows iqmeans ${key}
      deps:
        - ${item.folder}
        - flows/hashes.py
        - flows/iqmeans.py
        - flows/params.py
        - flows/stage.py
        - flows/store.py
        - src/pairclust/compute
        - src/pairclust/formats
        - src/pairclust/iqmeans
        - src/pairclust/knn
        - src/pairclust/metrics.py
        - src/pairclust/settings
      params:
        - iqmeans.${key}
      outs:
        - outputs/iqmeans/${key}/themes.npz
        - outputs/iqmeans/${key}/history.json
      metrics:
        - outputs/metrics/iqmeans-${key}.json

  record_iqmeans:
    foreach: ${iqmeans}
    do:
      cmd: python -m flows record_iqmeans ${key}
      deps:
        - outputs/iqmeans/${key}/history.json
        - outputs/metrics/iqmeans-${key}.json
        - flows/params.py
        - flows/record_iqmeans.py
        - flows/stage.py
        - flows/store.py
        - flows/tracking.py
        - src/pairclust/formats
        - src/pairclust/settings
      params:
        - iqmeans.${key}
        - tracking
      outs:
        - outputs/iqmeans/${key}/run.json

plots:
  - Training loss:
      title: Training loss
      x: epoch
      y:
        outputs/loss.csv: loss
  - Cluster sizes:
      title: Cluster sizes
      template: scatter
      x: size
      y:
        outputs/sizes.csv: clusters

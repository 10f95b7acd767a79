# The pipeline's settings; docs/pipeline.md describes them. An unknown key is an error.

ingest:
  folder: data/demo       # point this at your own data; the four files below are named from inside it
  train: train.npz        # a file of embeddings or a folder of photos; null: no training, and the champion clusters
  test: test.npz          # the same; . is the folder itself
  train_labels: null      # null: the labels that come with the faces
  test_labels: null       # the same; a test set with no labels is clustered but not scored
  dim: null               # only for a .bin file whose dimension cannot be worked out
  validation_share: 0.2   # of the training people
  seed: 0
  reading: {}             # the command line's options for tables, such as {id_column: face_id}
  embedding: {}           # and those for photos, such as {folder_labels: true}

knn:
  backend: auto           # auto, exact, partitioned or faiss
  recall: 0.99            # the recall@10 that an approximate search must reach
  seed: 0

mine:
  method: relational      # relational or paper
  k: null                 # the paper's k; null: from the sizes of the training people
  max_pairs: 1000000      # of each kind
  seed: 0

train:                    # null takes the method's own value
  features: combined      # for the paper's method: original, weighted-neighbour or combined
  epochs: null
  batch_size: null
  learning_rate: null
  momentum: 0.9
  weight_decay: null
  seed: 0

infer:
  power: 5.0              # of the rank-weighted density in the paper's method
  min_size: 1             # faces in smaller clusters get -1
  min_confidence: 0.0     # and so do faces with less confidence

tracking:
  uri: null               # null: MLFLOW_TRACKING_URI if it is set, and otherwise SQLite in mlflow.db
  experiment: pairclust
  model_name: pairclust
  demo_model_name: pairclust-demo

iqmeans: {}               # off. For a job, replace {} with lines such as these:
#  themes:
#    folder: data/shards
#    k: 1000

inbox:                    # what the nightly `library add` takes; docs/serving.md
  folder: data/inbox
  library: data/library
  embedder: null          # what made the files that do not say, if they are to join photos in one library
  reading: {}
  embedding: {}

serve:                    # `make serve`
  pipeline_cron: 0 3 * * *  # null: only when started by hand
  inbox_cron: 0 2 * * *
  timezone: null          # null: this machine's
  retries: 2              # of a stage that meets a passing fault
  retry_seconds: 60
  prefect_port: 4200
  mlflow_port: 5000

compute:                  # where the work runs; a change here reruns nothing
  device: auto            # auto, cpu or cuda
  threads: null           # null: every core
  scheduler: null         # the address of a Dask scheduler
  shared_dir: null        # a folder that every Dask worker sees under the same path
  tls_ca_file: null
  tls_cert: null
  tls_key: null

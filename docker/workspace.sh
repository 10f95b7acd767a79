#!/bin/sh
# Make the current folder a workspace for the code in $1. It links to the code, so a volume that starts as a copy of it
# follows each new image.
set -eu
for name in flows src dvc.yaml .dvcignore; do
    ln -s "$1/$name" "$name"
done
cp "$1/params.yaml" .
mkdir -p .dvc data/library
printf '[core]\n    no_scm = true\n    analytics = false\n    check_update = false\n' > .dvc/config
python -m flows demo

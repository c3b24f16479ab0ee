#!/usr/bin/env bash
# On the host: puts what the machine needs into staged/, for Vagrant to upload.
set -euo pipefail
cd "$(dirname "$0")/.."

if [[ -n ${BOOTSTRAP_BIN-} ]]; then
	cp "$BOOTSTRAP_BIN" vagrant/staged/bootstrap
else
	CGO_ENABLED=0 GOOS=linux go build -o vagrant/staged/bootstrap ./cmd/bootstrap
fi
cp configs/vagrant-*.yml vagrant/staged/

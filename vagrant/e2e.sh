#!/usr/bin/env bash
# usage: BOOTSTRAP_BIN=/path/to/bootstrap e2e.sh
# Runs a real `vagrant up` with no network. The machine is a container of the
# kind tests' offline node image, in their private Docker engine.
set -euo pipefail
cd "$(dirname "$0")/.."
: "${BOOTSTRAP_BIN:?must be the absolute path of the binary to test}"
offline=$PWD/e2e/kind/offline

"$offline/preflight.sh"
# With the kind tests' config too, both use one cached image.
archive=$("$offline/build-node.sh" configs/vagrant-kubeadm.yml e2e/kind/testdata/cluster.yml)
exec "$offline/engine.sh" "$archive" vagrant/test/provision.sh

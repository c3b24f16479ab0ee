#!/usr/bin/env bash
# Puts the manifest that the metallb addon would download into the tests' cache,
# from MetalLB's Go module. It goes under its own hash, so the addon finds it only
# if it is the very file that the addon pins.
set -euo pipefail
# shellcheck source=e2e/kind/offline/lib.sh
source "$(dirname "$0")/lib.sh"

cd "$offline/programs"
go mod download go.universe.tf/metallb
manifest=$(go list -m -f '{{.Dir}}' go.universe.tf/metallb)/config/manifests/metallb-native.yaml
sum=$(sha256sum <"$manifest")
install -D -m 644 "$manifest" "$downloads/sha256/${sum%% *}"

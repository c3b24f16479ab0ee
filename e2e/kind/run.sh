#!/usr/bin/env bash
# usage: BOOTSTRAP_BIN=/path/to/bootstrap run.sh [go test flags]
# Runs the tests on a new kind cluster. docs/e2e.md describes the two modes.
set -euo pipefail
cd "$(dirname "$0")"
: "${BOOTSTRAP_BIN:?must be the absolute path of the binary to test}"

# flannel calls the bridge plugin, which kind's node image lacks.
export E2E_BRIDGE_PLUGIN=${XDG_CACHE_HOME:-$HOME/.cache}/bootstrap-test/kind/bridge
CGO_ENABLED=0 GOOS=linux go build -C bridge -buildvcs=false -o "$E2E_BRIDGE_PLUGIN" \
	github.com/containernetworking/plugins/plugins/main/bridge

mode=${E2E_MODE:-$(docker info >/dev/null 2>&1 && echo online || echo offline)}
flags=(-count=1 -vet=off -timeout=20m -parallel=16 -v)
case $mode in
online)
	echo "e2e: your Docker engine, the stock node image and upstream's images"
	;;
offline)
	echo "e2e: a private Docker engine, and images built on this machine"
	offline/preflight.sh
	# shellcheck source=e2e/kind/offline/lib.sh
	source offline/lib.sh
	archive=$(offline/build-node.sh "$PWD/testdata/cluster.yml")
	export E2E_NODE_IMAGE=$node_image BOOTSTRAP_CACHE_DIR=$downloads
	# The tests are compiled out here, where modules can be fetched.
	flags+=(-exec "'$offline/engine.sh' '$archive'")
	;;
*)
	echo "E2E_MODE is $mode, not online or offline" >&2
	exit 2
	;;
esac
CGO_ENABLED=0 exec go test "${flags[@]}" "$@"

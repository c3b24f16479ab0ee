#!/usr/bin/env bash
# Compiles the addons' programs, and prints the folder that holds them.
set -euo pipefail
shopt -s inherit_errexit
# shellcheck source=e2e/kind/offline/lib.sh
source "$(dirname "$0")/lib.sh"

# compile DIR PACKAGE... builds with the go.mod in DIR. The programs are in one
# module so that what they share is compiled once. Optimisation and Prometheus's
# cloud discovery are off, as both take long to compile.
compile() {
	CGO_ENABLED=0 go build -modfile "$1/go.mod" -buildvcs=false -tags remove_all_sd,enable_kubernetes_sd \
		-gcflags 'all=-N -l -dwarf=false' -ldflags '-s -w' -o "$1/" "${@:2}"
}

# hold_back DIR MODULE VERSION
hold_back() {
	go mod edit -replace "$2=$2@$3" "$1/go.mod"
	go mod download -modfile "$1/go.mod" "$2"
}

build() {
	local out=$1 alertmanager=$cache/alertmanager-source
	cd "$offline/programs"

	# Alertmanager embeds a web UI that its module lacks, so it compiles only
	# from a copy with a page in that place.
	go mod download github.com/prometheus/alertmanager
	rm -rf "$alertmanager"
	cp -r --no-preserve=mode "$(go list -m -f '{{.Dir}}' github.com/prometheus/alertmanager)" "$alertmanager"
	mkdir "$alertmanager/ui/app/dist"
	echo "This build has no web UI." >"$alertmanager/ui/app/dist/index.html"
	cp go.mod go.sum "$out"
	go mod edit -replace "github.com/prometheus/alertmanager=$alertmanager" "$out/go.mod"

	compile "$out" ./... github.com/flannel-io/flannel/cmd/install_conf \
		github.com/prometheus-operator/prometheus-operator/cmd/{operator,prometheus-config-reloader}

	# The operator brings two libraries at versions that break the others.
	hold_back "$out" github.com/KimMachineGun/automemlimit v0.7.5
	compile "$out" github.com/prometheus/prometheus/cmd/prometheus \
		github.com/prometheus/alertmanager/cmd/alertmanager k8s.io/kube-state-metrics/v2
	hold_back "$out" github.com/prometheus/procfs v0.20.1
	compile "$out" github.com/prometheus/node_exporter
}

cached programs "$(digest build-programs.sh programs)" build

#!/usr/bin/env bash
# Gathers the programs of Kubernetes itself and Traefik, which come packaged, and
# prints the folder that holds them.
set -euo pipefail
shopt -s inherit_errexit
# shellcheck source=e2e/kind/offline/lib.sh
source "$(dirname "$0")/lib.sh"

version=1.34.3
etcd=../../../tools/etcd

build() {
	local out=$1
	micromamba create --quiet --yes --prefix "$out/conda" --channel conda-forge \
		kubernetes-{server,node,client}="$version" coredns=1.8.4 traefik=3.7.1
	mv "$out"/conda/bin/{kube-{apiserver,controller-manager,scheduler,proxy},kubeadm,kubelet,kubectl,coredns,traefik} "$out"
	rm -rf "$out/conda"
	# The packaged etcd 3.4 is too old for this API server. The flags are those of
	# the test cluster, which has usually compiled it already.
	go build -C "$offline/$etcd" -buildvcs=false -ldflags '-s -w' -o "$out/etcd" go.etcd.io/etcd/server/v3
}

cached kubernetes "$(digest build-kubernetes.sh "$etcd")" build

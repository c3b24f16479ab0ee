#!/usr/bin/env bash
# The checks of e2e.sh. They run beside its private Docker engine, which takes
# the machine with it when they end.
set -euo pipefail
# shellcheck source=e2e/kind/offline/lib.sh
source e2e/kind/offline/lib.sh

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export VAGRANT_HOME=$scratch/home VAGRANT_DOTFILE_PATH=$scratch/state VAGRANT_CHECKPOINT_DISABLE=1
export DISTRO=kubeadm NODE_IP=192.168.56.10 MACHINE_IMAGE=localhost/bootstrap-machine:offline

machine() { vagrant ssh --no-tty --command "$1"; }

passed=0
# expect WHAT GOT WANT
expect() {
	if [[ $2 != "$3" ]]; then
		printf 'FAIL: %s: got "%s", want "%s"\n' "$1" "$2" "$3" >&2
		exit 1
	fi
	echo "ok: $1"
	passed=$((passed + 1))
}

key=$(dpkg --listfiles vagrant | grep '/keys/vagrant.pub$')
docker build --quiet --network none --tag "$MACHINE_IMAGE" \
	--build-arg "NODE_IMAGE=$node_image" --build-arg "PUBLIC_KEY=$(<"$key")" vagrant/test

vagrant up --provider docker --no-destroy-on-error
expect "the node is Ready" \
	"$(machine "kubectl get nodes -o jsonpath='{..conditions[?(@.type==\"Ready\")].status}'")" True
expect "the default route is on the first interface" \
	"$(machine "ip -4 route show default | grep -o 'dev [^ ]*'")" "dev eth0"
expect "flannel is on the second" \
	"$(machine "ip -details link show flannel.1 | grep -o 'local [^ ]* dev [^ ]*'")" "local $NODE_IP dev eth1"
expect "the cluster's CA is issued" \
	"$(machine "kubectl -n cert-manager get secret cluster-ca -o jsonpath='{.type}'")" kubernetes.io/tls
expect "Prometheus runs" \
	"$(machine "kubectl -n monitoring get statefulset prometheus-k8s -o jsonpath='{.status.readyReplicas}'")" 1

pods="kubectl get pods -A -o jsonpath='{.items[*].metadata.uid}'"
before=$(machine "$pods")
vagrant provision
expect "a second provisioning replaces no pod" "$(machine "$pods")" "$before"

refusal=$(DISTRO=k3s vagrant provision --provision-with distro 2>&1) && refusal=
expect "another distribution is refused" "$(grep -o 'this machine runs kubeadm' <<<"$refusal")" "this machine runs kubeadm"

# k3s itself can't be had here, but its race can: the CRD comes once up waits for it.
machine "bootstrap up -c bootstrap/vagrant-k3s.yml --only default-certificate --timeout 5m" >"$scratch/up.log" 2>&1 &
up=$!
retry 120 grep -i 'wait.*TLSStore\|TLSStore.*wait' "$scratch/up.log"
machine "kubectl create -f -" <vagrant/test/tlsstore-crd.yaml
status=0
wait "$up" || status=$?
cat "$scratch/up.log"
expect "up outlasts the missing CRD" "$status" 0
expect "the k3s config's TLSStore follows its late CRD" \
	"$(machine "kubectl -n kube-system get tlsstore default -o jsonpath='{..secretName}'")" default-tls

echo "$passed passed, 0 failed"

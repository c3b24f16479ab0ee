#!/bin/bash
# kind addresses the API server by its container's name, which only Docker's
# resolver knows. kube-proxy does not use that resolver, but copies /etc/hosts.
set -euo pipefail
[[ -e /kind/kubeadm.conf ]] || exit 0
name=$(awk -F'[ ":]+' '$1 == "controlPlaneEndpoint" { print $2 }' /kind/kubeadm.conf)
grep -qwF "$name" /etc/hosts && exit 0
getent ahostsv4 "$name" | awk -v name="$name" 'NR == 1 { print $1, name }' >>/etc/hosts

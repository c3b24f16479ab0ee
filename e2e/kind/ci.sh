#!/usr/bin/env bash
# usage: BOOTSTRAP_BIN=/path/to/bootstrap ci.sh
# CI's entry, as root on Debian 12: installs what is missing, checks the
# Vagrantfile, and runs the kind tests unless the machine can't run containers.
set -euo pipefail
here=$(dirname "$0")

install_packages() {
	local installed
	installed=$(dpkg-query --show --showformat '${db:Status-Status}\n' "$@" 2>/dev/null | grep -cx installed) || true
	((installed == $#)) && return
	apt-get update -qq
	# RUNLEVEL keeps packages from starting their services: a Docker engine of
	# the machine's own would change its firewall.
	RUNLEVEL=1 DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$@" >/dev/null
}

install_packages iproute2 vagrant vagrant-libvirt
"$here/../../vagrant/check.sh"

export E2E_MODE=${E2E_MODE:-$(docker info >/dev/null 2>&1 && echo online || echo offline)}
if [[ $E2E_MODE == offline ]]; then
	if ! reason=$("$here/offline/can-run-containers.sh"); then
		echo "SKIPPED the kind tests, as this machine can't run containers: $reason"
		exit 0
	fi
	install_packages docker.io iptables mmdebstrap openssl tini
fi
exec "$here/run.sh"

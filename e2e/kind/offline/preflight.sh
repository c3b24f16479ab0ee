#!/usr/bin/env bash
# Says what the offline mode lacks on this machine, before anything is built.
set -euo pipefail
here=$(dirname "$0")

if ! reason=$("$here/can-run-containers.sh"); then
	echo "cannot run containers: $reason" >&2
	exit 1
fi
for program in dockerd iptables micromamba mmdebstrap openssl tini; do
	if ! command -v "$program" >/dev/null; then
		echo "$program is missing: start Docker, or see the offline mode's needs in docs/e2e.md" >&2
		exit 1
	fi
done

#!/usr/bin/env bash
# On the machine: refuses a second distribution, which a forgotten DISTRO would
# otherwise install over the first.
set -euo pipefail
record=/etc/bootstrap-distro

[[ -e $record ]] || echo "$DISTRO" >"$record"
if [[ $(<"$record") != "$DISTRO" ]]; then
	echo "this machine runs $(<"$record"): set DISTRO=$(<"$record"), or run vagrant destroy first" >&2
	exit 1
fi

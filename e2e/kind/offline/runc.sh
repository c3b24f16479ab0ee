#!/usr/bin/env bash
# runc for the private engine. For --privileged, Docker 20.10 asks for every
# capability, which fails on a machine that lacks CAP_SYS_RESOURCE. Nodes do
# without that one, so it is never asked for.
set -euo pipefail
args=("$@")
for i in "${!args[@]}"; do
	case ${args[i]} in
	--bundle) spec=${args[i + 1]}/config.json ;;
	--process) spec=${args[i + 1]} ;;
	*) continue ;;
	esac
	sed -i 's/"CAP_SYS_RESOURCE",//g' "$spec"
done
exec runc "$@"

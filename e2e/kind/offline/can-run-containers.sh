#!/usr/bin/env bash
# Fails, with the reason on stdout, where the kernel or our privileges rule out
# containers. It shares no code with engine.sh, so that a fault in there fails
# the tests and never skips them.
set -uo pipefail

# need REASON COMMAND...
need() {
	local reason=$1 output
	shift
	if ! output=$("$@" 2>&1); then
		echo "$reason${output:+ ($output)}"
		exit 1
	fi
}

need "no Docker engine answers, and only root can start one" test "$EUID" = 0
need "namespaces cannot be made" unshare --net --mount --cgroup --ipc --uts --pid --fork --mount-proc true
need "the kernel has no overlay file system" grep -qw overlay /proc/filesystems
need "no Docker engine answers, and a private one needs cgroup v1" grep -q :memory: /proc/self/cgroup
need "cgroups are read-only" test -w "/sys/fs/cgroup/memory$(sed -n 's/^[0-9]*:memory://p' /proc/self/cgroup)"
need "bridges and veth pairs cannot be made" unshare --net sh -c 'ip link add type bridge && ip link add type veth'

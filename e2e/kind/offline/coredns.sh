#!/bin/sh
# The CoreDNS image's entry point. conda-forge's CoreDNS is older than the two
# `disable` options of the cache in kubeadm's Corefile.
set -eu
grep -Ev '^ *disable (success|denial)' /etc/coredns/Corefile >/dev/shm/Corefile
exec /coredns -conf /dev/shm/Corefile

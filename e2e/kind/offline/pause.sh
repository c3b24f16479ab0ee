#!/bin/sh
# The pause image's program: it holds a pod's namespaces until told to stop.
trap 'exit 0' INT TERM
sleep infinity &
wait

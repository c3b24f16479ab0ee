# shellcheck shell=bash
# Shared by the scripts that build for a machine with no registry.

offline=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
cache=${XDG_CACHE_HOME:-$HOME/.cache}/bootstrap-test/kind
# shellcheck disable=SC2034 # for the scripts that source this
node_image=localhost/bootstrap-node:offline downloads=$cache/downloads

# digest PATH... prints a short hash of the names and contents of files under
# the paths, which are relative to this folder.
digest() {
	(cd "$offline" && find "$@" -type f -print0 | LC_ALL=C sort -z | xargs -0 sha256sum) | sha256sum | cut -c-16
}

# cached NAME KEY FUNCTION prints the folder that FUNCTION fills, and calls
# FUNCTION only when KEY is new. Only the newest folder of a NAME is kept.
cached() {
	local name=$1 build=$3 dir
	dir=$cache/$name/$(sha256sum <<<"$2" | cut -c-16)
	mkdir -p "$cache"
	(
		flock 9
		[[ -e $dir/.complete ]] && exit
		echo "building $name" >&2
		rm -rf --one-file-system "${cache:?}/$name"
		mkdir -p "$dir"
		TIMEFORMAT="$name took %0R s (CPU: %0U s user, %0S s system)"
		time "$build" "$dir" >&2
		touch "$dir/.complete"
	) 9>"$cache/$name.lock"
	echo "$dir"
}

# retry SECONDS COMMAND... runs the command until it succeeds. Only the errors of
# the last try are shown.
retry() {
	local deadline=$((SECONDS + $1))
	shift
	while ((SECONDS < deadline)); do
		"$@" 2>/dev/null && return 0
		sleep 0.2
	done
	"$@"
}

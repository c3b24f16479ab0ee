#!/usr/bin/env bash
# usage: dist.sh VERSION OS/ARCH...
# Builds an archive for each platform into dist/, and their checksums. The same
# commit and Go release give the same bytes, whatever the folder, user or time.
set -euo pipefail
cd "$(dirname "$0")/.."

version=${1:-}
if [[ -z $version || $# -lt 2 ]]; then
	echo "dist: name a version and platforms: make dist VERSION=v1.0.0 PLATFORMS=linux/amd64" >&2
	exit 2
fi
shift
tar=$(command -v gtar || command -v tar)
if [[ $("$tar" --version) != *"GNU tar"* ]]; then
	echo "dist: reproducible archives need GNU tar, as tar or gtar" >&2
	exit 1
fi
epoch=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct 2>/dev/null || echo 0)}

# dist/ is replaced only once every build has succeeded.
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir "$stage/dist"

for platform; do
	name=bootstrap-$version-${platform/\//-}
	echo "dist: $name"
	mkdir "$stage/$name"
	GOOS=${platform%/*} GOARCH=${platform#*/} GOAMD64=v1 GOARM64=v8.0 CGO_ENABLED=0 \
		go build -trimpath -buildvcs=false -ldflags "-s -w -X example.com/bootstrap/internal/cli.version=$version" \
		-o "$stage/$name/bootstrap" ./cmd/bootstrap
	cp LICENSE NOTICE README.md configs/cluster.schema.json "$stage/$name"
	"$tar" --create --directory "$stage" --format=ustar --sort=name --mtime="@$epoch" \
		--owner=0 --group=0 --numeric-owner --mode=u=rwX,go=rX "$name" | gzip -n >"$stage/dist/$name.tar.gz"
done

sum=(sha256sum)
command -v sha256sum >/dev/null || sum=(shasum -a 256)
(cd "$stage/dist" && export LC_ALL=C && "${sum[@]}" -- *.tar.gz >SHA256SUMS)
rm -rf dist
mv "$stage/dist" dist
cat dist/SHA256SUMS

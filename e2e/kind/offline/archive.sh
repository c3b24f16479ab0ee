# shellcheck shell=bash
# Writes images in the format of `docker save`, with no container engine. The
# functions work in the current folder.

# add_layer TAR moves the tarball into the archive and prints its digest.
add_layer() {
	local sum
	sum=$(openssl dgst -sha256 -r "$1" | cut -d' ' -f1)
	mv "$1" "$sum.tar"
	echo "$sum"
}

# add_folder DIR turns the folder into a layer and prints its digest. Folders
# with the same content give one layer, which their images then share.
add_folder() {
	tar -C "$1" --sort=name --mtime=@0 --owner=0 --group=0 --mode=u+w,go=u-w -cf layer.tmp .
	rm -r "$1"
	add_layer layer.tmp
}

# add_image NAME USER ENTRYPOINT LAYER LAYER describes an image of two layers.
# The words of ENTRYPOINT are separated by spaces.
add_image() {
	local name=$1 user=$2 entrypoint=${3:+\"${3// /\",\"}\"} lower=$4 upper=$5 config
	config=${name//[\/:]/_}.json
	cat >"$config" <<-JSON
		{"architecture": "$(dpkg --print-architecture)", "os": "linux",
		 "config": {"User": "$user", "Entrypoint": [$entrypoint], "Labels": {"name": "$name"},
		            "Env": ["PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"]},
		 "rootfs": {"type": "layers", "diff_ids": ["sha256:$lower", "sha256:$upper"]}}
	JSON
	echo "{\"Config\": \"$config\", \"RepoTags\": [\"$name\"], \"Layers\": [\"$lower.tar\", \"$upper.tar\"]}" >>entries
}

# write_archive FILE packs the images, and empties the folder.
write_archive() {
	echo "[$(paste -sd, entries)]" >manifest.json
	rm entries
	tar --remove-files -cf "$1" -- *
}

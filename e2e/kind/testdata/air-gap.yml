# The test of the air gap sets these variables. The images and the manifest come from a server that it then stops.
image_repository: ${MIRROR}/k8s

network:
  provider: flannel

addons:
  flannel:
    image: ${SOURCE}/flannel-io/flannel:by-tag
    cni_plugin_image: ${SOURCE}/flannel-io/flannel-cni-plugin:by-tag

  hello:
    namespace: hello
    manifests: ["http://${SOURCE}/hello.yaml"]

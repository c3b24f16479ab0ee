# A journal of format 1 that has every field. Every later version must open it, so it is never changed.
apiVersion: v1
kind: Secret
type: bootstrap/journal
metadata:
  name: bootstrap.fixture.nodes.edit-f71a93e42791a607e7cd
  namespace: kube-system
  labels: {bootstrap/name: fixture, bootstrap/addon: nodes}
stringData:
  journal: '{"format":1,"stateNamespace":"kube-system","name":"fixture","addon":"nodes","object":{"kind":"ConfigMap","namespace":"kube-system","name":"kube-proxy"},"version":"v1","uid":"u-1","patches":"p","asked":"a","changes":[{"path":[{"key":"metadata"},{"key":"finalizers"}],"after":"4f53cda18c2baa0c0354bb5f9a3ecbe5","parent":true},{"path":[{"key":"metadata"},{"key":"finalizers"},{"item":true}],"after":"c6cf2ebd0655bcfe9550c67d15b2d073","derived":true},{"in":"config.conf","path":[{"key":"rules"},{"name":"first"}],"index":1,"before":{"name":"first"}},{"in":"config.conf","path":[{"key":"ipvs"},{"key":"strictARP"}],"before":false,"after":"b5bea41b6c623f7c09f1bf24dcae58eb"}],"texts":{"config.conf":"ipvs: {strictARP: false}\nrules: [{name: zero}, {name: first}]\n"},"owners":["kubeadm"],"restart":[{"group":"apps","kind":"DaemonSet","namespace":"kube-system","name":"kube-proxy"}],"restartAt":"2026-01-02T03:04:05.000000Z"}'
  sha256: 8d2b93b8e4f1e99fce9e90d9d80ab809e194a3446d694135e41ee712d5e8c50c

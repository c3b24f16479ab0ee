# Records of format 1, with every field in use. Every later version must read them: never edit this file.
---
apiVersion: v1
kind: Secret
type: bootstrap/record
metadata:
  name: bootstrap.fixture.app.0
  namespace: kube-system
  labels: {bootstrap/name: fixture, bootstrap/addon: app}
stringData:
  sha256: 14f7c8d09d3c1378694b2dd77ead3759f603c014ee4f8aebeea13732ccf6a892
  record: '{"format":1,"name":"fixture","addon":"app","part":0,"version":"1.2.3","after":["seed"],"objects":[{"kind":"ConfigMap","namespace":"fixture","name":"intended"},{"kind":"ConfigMap","namespace":"fixture","name":"intended-but-foreign"},{"kind":"ConfigMap","namespace":"fixture","name":"replaced","uid":"00000000-0000-4000-8000-000000000001","hash":"aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa","fields":"bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb"},{"group":"apps","kind":"DaemonSet","namespace":"fixture","name":"network","uid":"00000000-0000-4000-8000-000000000002","hash":"cccccccccccccccccccccccccccccccc","fields":"dddddddddddddddddddddddddddddddd","cni":true},{"group":"batch","kind":"Job","namespace":"fixture","name":"migrate","uid":"00000000-0000-4000-8000-000000000003","hash":"eeeeeeeeeeeeeeeeeeeeeeeeeeeeeeee","fields":"ffffffffffffffffffffffffffffffff","completed":"11111111111111111111111111111111"},{"kind":"Namespace","name":"fixture"},{"kind":"PersistentVolumeClaim","namespace":"fixture","name":"data","uid":"00000000-0000-4000-8000-000000000004","kept":true}]}'
---
apiVersion: v1
kind: Secret
type: bootstrap/record
metadata:
  name: bootstrap.fixture.app.1
  namespace: kube-system
  labels: {bootstrap/name: fixture, bootstrap/addon: app}
stringData:
  sha256: d3694f48bc545d071822ee1344b0ddd1c6ceb072d80a257df7ee307543e4629d
  record: '{"format":1,"name":"fixture","addon":"app","part":1,"version":"1.2.3","after":["seed"],"objects":[{"group":"gone.test","kind":"Widget","name":"one","uid":"00000000-0000-4000-8000-000000000005","hash":"22222222222222222222222222222222","fields":"33333333333333333333333333333333","bundles":"44444444444444444444444444444444","shared":true}]}'
---
apiVersion: v1
kind: Secret
type: bootstrap/record
metadata:
  name: bootstrap.fixture.seed.0
  namespace: kube-system
  labels: {bootstrap/name: fixture, bootstrap/addon: seed}
stringData:
  sha256: 5a2bc5a82e3bdf3e2ac442fc9dac447482cd76e40e79cffb46c8cc723feb0b6b
  record: '{"format":1,"name":"fixture","addon":"seed","part":0,"handover":true,"chart":{"installed":true,"rounds":2,"inputs":"55555555555555555555555555555555","deleteHooks":["pre-delete"]},"objects":[{"kind":"ConfigMap","namespace":"fixture","name":"seed"},{"group":"batch","kind":"Job","namespace":"fixture","name":"hook","hook":true}]}'

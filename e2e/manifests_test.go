package e2e

import "example.com/bootstrap/e2e/clustertest"

// Short names for the manifests of package clustertest.
var (
	object         = clustertest.Object
	namespace      = clustertest.Namespace
	configMap      = clustertest.ConfigMap
	serviceAccount = clustertest.ServiceAccount
	podSpec        = clustertest.PodSpec
	pod            = clustertest.Pod
	workload       = clustertest.Workload
	deployment     = clustertest.Deployment
	cni            = clustertest.CNI
	job            = clustertest.Job
	service        = clustertest.Service
	claim          = clustertest.Claim
	role           = clustertest.Role
	rule           = clustertest.Rule
	binding        = clustertest.Binding
	crdVersion     = clustertest.CRDVersion
	crd            = clustertest.CRD
	widget         = clustertest.Widget
	webhook        = clustertest.Webhook

	widgetCRD   = clustertest.WidgetCRD
	hookBackend = clustertest.WebhookBackend
)

const (
	rbacV1    = clustertest.RBACV1
	sizeField = clustertest.SizeField
)

var theWidgetCRD = ref(clustertest.TheWidgetCRD)

func (e *env) caBundle() string { return e.base().CABundle() }

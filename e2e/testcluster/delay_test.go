package testcluster

import (
	"testing"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
)

// A slow machine can only lengthen these times.
func TestDelayLineChargesHandshakesAndRequests(t *testing.T) {
	needCluster(t)
	const roundTrip = 100 * time.Millisecond
	line, err := cluster.NewDelayLine(roundTrip)
	check(t, err)
	defer line.Close()
	config, err := clientcmd.BuildConfigFromFlags("", line.Kubeconfig)
	check(t, err)
	client, err := kubernetes.NewForConfig(config)
	check(t, err)

	// The first request follows the handshakes of TCP and TLS.
	for _, trips := range []time.Duration{3, 1} {
		start := time.Now()
		check(t, client.RESTClient().Get().AbsPath("/version").Do(t.Context()).Error())
		if took := time.Since(start); took < trips*roundTrip {
			t.Errorf("a request took %s, want at least %s", took, trips*roundTrip)
		}
	}
}

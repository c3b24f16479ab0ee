package kube

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"
)

func TestCertificateFromTheFutureNamesTheClock(t *testing.T) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{NotBefore: time.Now().Add(time.Hour), NotAfter: time.Now().Add(2 * time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}}}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()

	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
	client, err := NewClient(&rest.Config{Host: server.URL, TLSClientConfig: rest.TLSClientConfig{CAData: ca}}, Hooks{})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	if err := client.Ready(t.Context()); !IsPermanent(err) || !strings.Contains(Describe(err), "not yet valid") || !strings.Contains(Advice(err), "clock") {
		t.Fatalf("got %v, with the advice %q", err, Advice(err))
	}
}

func TestBackoffGrowsToItsCapAndStartsOver(t *testing.T) {
	backoff := Backoff{Start: 100 * time.Millisecond, Cap: 2 * time.Second}
	near := func(got, want time.Duration) bool { return got >= want*3/4 && got <= want*5/4 }
	first, last := backoff.Next(nil), time.Duration(0)
	for range 20 {
		last = backoff.Next(nil)
	}
	backoff.StartOver()
	if again := backoff.Next(nil); !near(first, backoff.Start) || !near(last, backoff.Cap) || !near(again, backoff.Start) {
		t.Fatalf("the delays are %s, %s and %s", first, last, again)
	}
}

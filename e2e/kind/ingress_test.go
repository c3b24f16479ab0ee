package kind_test

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// freeAddress gives the last address of the nodes' network. Docker hands them out from the first.
func freeAddress(ctx context.Context) (netip.Addr, error) {
	output, err := exec.CommandContext(ctx, "docker", "network", "inspect", "kind",
		"--format", "{{range .IPAM.Config}}{{.Subnet}} {{end}}").Output()
	if err != nil {
		return netip.Addr{}, fmt.Errorf("inspect kind's network: %w", err)
	}
	for text := range strings.FieldsSeq(string(output)) {
		if subnet, err := netip.ParsePrefix(text); err == nil && subnet.Addr().Is4() {
			address := subnet.Addr().As4()
			broadcast := binary.BigEndian.Uint32(address[:]) | ^uint32(0)>>subnet.Bits()
			binary.BigEndian.PutUint32(address[:], broadcast-1)
			return netip.AddrFrom4(address), nil
		}
	}
	return netip.Addr{}, fmt.Errorf("kind's network has no IPv4 subnet: %s", output)
}

func TestRequestReachesAPodThroughMetalLBAndTraefikOverTLS(t *testing.T) {
	inParallel(t)
	// No interface has this address, so from out here it leads nowhere until a speaker answers ARP for it.
	address := os.Getenv("LOAD_BALANCER_IP")
	client := &http.Client{
		Timeout:       5 * time.Second,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			TLSClientConfig:   &tls.Config{RootCAs: clusterCA(t)},
			DisableKeepAlives: true,
			DialContext: func(ctx context.Context, network, target string) (net.Conn, error) {
				_, port, err := net.SplitHostPort(target)
				if err != nil {
					return nil, err
				}
				return new(net.Dialer).DialContext(ctx, network, net.JoinHostPort(address, port))
			},
		},
	}
	// expect waits for an answer with this status, whose Location or body ends in this text.
	expect := func(url string, status int, ending string) {
		t.Helper()
		eventually(t, func(ctx context.Context) error {
			request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
			if err != nil {
				return err
			}
			response, err := client.Do(request)
			if err != nil {
				return err
			}
			defer response.Body.Close()
			body, err := io.ReadAll(response.Body)
			answer := strings.TrimSpace(string(body) + " " + response.Header.Get("Location"))
			if err == nil && (response.StatusCode != status || !strings.HasSuffix(answer, ending)) {
				return fmt.Errorf("%s gives %s with %q, want %d with %q", url, response.Status, answer, status, ending)
			}
			return err
		})
	}

	traefik := listPods(t, "traefik", "")
	if len(traefik) != 1 {
		t.Fatalf("Traefik has %d pods, want 1", len(traefik))
	}
	expect("https://echo.example.com/cgi-bin/echo", http.StatusOK, " sees "+traefik[0].Status.PodIP)
	expect("http://echo.example.com/a?b=c", http.StatusMovedPermanently, " https://echo.example.com/a?b=c")

	eventually(t, func(context.Context) error {
		ingress := get(t, resource("networking.k8s.io", "v1", "ingresses"), "echo", "echo")
		published, _, _ := unstructured.NestedSlice(ingress.Object, "status", "loadBalancer", "ingress")
		if len(published) != 1 || published[0].(map[string]any)["ip"] != address {
			return fmt.Errorf("the Ingress shows the addresses %v, want %s", published, address)
		}
		return nil
	})
}

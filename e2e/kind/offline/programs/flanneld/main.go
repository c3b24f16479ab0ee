// Command flanneld runs upstream's subnet manager, vxlan and host-gw backends
// and iptables rules, for IPv4. Upstream's own main imports a cloud SDK that
// the Go module proxy does not serve.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/flannel-io/flannel/pkg/backend"
	"github.com/flannel-io/flannel/pkg/ip"
	"github.com/flannel-io/flannel/pkg/ipmatch"
	"github.com/flannel-io/flannel/pkg/subnet/kube"
	"github.com/flannel-io/flannel/pkg/trafficmngr/iptables"
	"github.com/spf13/pflag"
	"k8s.io/klog/v2"

	// These register the backends.
	_ "github.com/flannel-io/flannel/pkg/backend/hostgw"
	_ "github.com/flannel-io/flannel/pkg/backend/vxlan"
)

// Upstream's defaults, which the addon relies on.
const (
	annotationPrefix = "flannel.alpha.coreos.com"
	netConfPath      = "/etc/kube-flannel/net-conf.json"
	subnetFile       = "/run/flannel/subnet.env"
	resyncSeconds    = 5
)

type options struct {
	ipMasq        bool
	kubeSubnetMgr bool
	healthzIP     string
	healthzPort   int
	ifaces        []string
	ifaceRegexes  []string
}

func main() {
	var o options
	pflag.BoolVar(&o.ipMasq, "ip-masq", false, "")
	pflag.BoolVar(&o.kubeSubnetMgr, "kube-subnet-mgr", false, "")
	pflag.StringVar(&o.healthzIP, "healthz-ip", "0.0.0.0", "")
	pflag.IntVar(&o.healthzPort, "healthz-port", 0, "")
	pflag.StringArrayVar(&o.ifaces, "iface", nil, "")
	pflag.StringArrayVar(&o.ifaceRegexes, "iface-regex", nil, "")
	klog.InitFlags(nil)
	pflag.CommandLine.AddGoFlag(flag.Lookup("v"))
	pflag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o)
	stop()
	if err != nil {
		klog.Exit(err)
	}
}

func run(ctx context.Context, o options) error {
	if !o.kubeSubnetMgr {
		return errors.New("--kube-subnet-mgr is required: this build has no etcd client")
	}
	subnets, err := kube.NewSubnetManager(ctx, "", "", annotationPrefix, netConfPath, true)
	if err != nil {
		return fmt.Errorf("create subnet manager: %w", err)
	}
	var ready atomic.Bool
	if o.healthzPort > 0 {
		go serveHealth(net.JoinHostPort(o.healthzIP, strconv.Itoa(o.healthzPort)), &ready)
	}
	config, err := subnets.GetNetworkConfig(ctx)
	if err != nil {
		return fmt.Errorf("read network config: %w", err)
	}
	if config.EnableIPv6 || config.EnableNFTables {
		return errors.New("this build has neither IPv6 nor nftables")
	}
	external, err := findInterface(o)
	if err != nil {
		return err
	}

	var running sync.WaitGroup
	chosen, err := backend.NewManager(ctx, subnets, external).GetBackend(config.BackendType)
	if err != nil {
		return fmt.Errorf("create backend: %w", err)
	}
	network, err := chosen.RegisterNetwork(ctx, &running, config)
	if err != nil {
		return fmt.Errorf("register network: %w", err)
	}
	lease := network.Lease()

	var rules iptables.IPTablesManager
	if err := rules.Init(ctx); err != nil {
		return fmt.Errorf("start iptables manager: %w", err)
	}
	if o.ipMasq {
		// The previous subnet and network are given as the present ones, so no
		// rules of an earlier configuration are removed.
		var noIPv6 ip.IP6Net
		err := rules.SetupAndEnsureMasqRules(ctx, config.Network, lease.Subnet, config.Network,
			noIPv6, noIPv6, noIPv6, lease, resyncSeconds, false)
		if err != nil {
			return fmt.Errorf("set up masquerading: %w", err)
		}
	}
	rules.SetupAndEnsureForwardRules(ctx, config.Network, config.IPv6Network, resyncSeconds)

	if err := subnets.HandleSubnetFile(subnetFile, config, o.ipMasq, lease.Subnet, lease.IPv6Subnet, network.MTU()); err != nil {
		return fmt.Errorf("write subnet file: %w", err)
	}
	ready.Store(true)
	running.Go(func() { network.Run(ctx) })
	if err := subnets.CompleteLease(ctx, lease, &running); err != nil {
		return fmt.Errorf("mark the node's network available: %w", err)
	}
	running.Wait()
	return nil
}

// findInterface takes the first match among the names, then the patterns; with
// neither, the interface of the default route.
func findInterface(o options) (*backend.ExternalInterface, error) {
	ipv4, err := ipmatch.GetIPFamily(true, false)
	if err != nil {
		return nil, err
	}
	type query struct{ name, regex string }
	var queries []query
	for _, name := range o.ifaces {
		queries = append(queries, query{name: name})
	}
	for _, regex := range o.ifaceRegexes {
		queries = append(queries, query{regex: regex})
	}
	if len(queries) == 0 {
		queries = []query{{}}
	}
	var misses error
	for _, q := range queries {
		found, err := ipmatch.LookupExtIface(q.name, q.regex, "", ipv4, ipmatch.PublicIPOpts{})
		if err == nil {
			return found, nil
		}
		misses = errors.Join(misses, err)
	}
	return nil, fmt.Errorf("find interface: %w", misses)
}

func serveHealth(address string, ready *atomic.Bool) {
	mux := http.NewServeMux()
	mux.HandleFunc("/healthz", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("/readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !ready.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	server := http.Server{Addr: address, Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	klog.Exit(server.ListenAndServe())
}

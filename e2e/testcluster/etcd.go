package testcluster

import (
	"context"
	"net"
)

const etcdSocket = "etcd.sock"

// startEtcd uses unix sockets, which cannot clash and which other users of the
// machine cannot reach.
func (c *Cluster) startEtcd(ctx context.Context) (err error) {
	// An advertised URL has to look like host:port. It names a file in the workspace.
	const peers = "unix://etcd-peer:0"
	c.etcd, err = c.workspace.startProcess(c.programs.Etcd,
		"--data-dir=etcd",
		"--listen-client-urls=unix://"+c.workspace.path(etcdSocket),
		"--advertise-client-urls=unix://etcd:0",
		"--listen-peer-urls="+peers,
		"--initial-advertise-peer-urls="+peers,
		"--initial-cluster=default="+peers,
		// The only member still sits out an election timeout before it leads.
		"--heartbeat-interval=20",
		"--election-timeout=100",
		"--unsafe-no-fsync",
		"--log-level=warn",
	)
	if err != nil {
		return err
	}
	// An API server that finds no socket backs off for a second.
	return c.etcd.await(ctx, func(ctx context.Context) error {
		conn, err := new(net.Dialer).DialContext(ctx, "unix", c.workspace.path(etcdSocket))
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

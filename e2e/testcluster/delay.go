package testcluster

import (
	"context"
	"net"
	"strings"
	"sync"
	"time"
)

// DelayLine is a way to the API server with a longer round trip. It passes TCP
// on as it is, so every handshake pays, and it doesn't limit the throughput.
type DelayLine struct {
	// Kubeconfig is the path of an administrator's kubeconfig that leads through the line.
	Kubeconfig string

	close    context.CancelFunc
	routines sync.WaitGroup
}

// NewDelayLine starts a line, which runs until it is closed.
func (c *Cluster) NewDelayLine(roundTrip time.Duration) (*DelayLine, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.ParseIP(loopback)})
	if err != nil {
		return nil, err
	}
	line := &DelayLine{}
	if line.Kubeconfig, _, err = c.writeKubeconfig("https://"+listener.Addr().String(), adminUser, adminGroup); err != nil {
		_ = listener.Close()
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	line.close = cancel
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	line.routines.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			line.routines.Go(func() { carry(ctx, client, strings.TrimPrefix(c.Config.Host, "https://"), roundTrip) })
		}
	})
	return line, nil
}

// Close drops the line's connections.
func (l *DelayLine) Close() {
	l.close()
	l.routines.Wait()
}

func carry(ctx context.Context, client net.Conn, address string, roundTrip time.Duration) {
	defer client.Close()
	// The kernel has answered TCP's handshake at once, so its round trip is spent here.
	pause(ctx, roundTrip)
	server, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	defer context.AfterFunc(ctx, func() { _, _ = client.Close(), server.Close() })()
	var directions sync.WaitGroup
	directions.Go(func() { copyLate(ctx, server, client, roundTrip/2) })
	directions.Go(func() { copyLate(ctx, client, server, roundTrip/2) })
	directions.Wait()
}

// copyLate goes on reading while earlier bytes wait, as a long wire does.
func copyLate(ctx context.Context, to, from net.Conn, delay time.Duration) {
	type chunk struct {
		data []byte
		due  time.Time
	}
	wire := make(chan chunk, 1<<14)
	go func() {
		defer close(wire)
		buffer := make([]byte, 64<<10)
		for {
			n, err := from.Read(buffer)
			wire <- chunk{append([]byte(nil), buffer[:n]...), time.Now().Add(delay)}
			if err != nil {
				return
			}
		}
	}()
	for c := range wire {
		pause(ctx, time.Until(c.due))
		if _, err := to.Write(c.data); err != nil {
			_ = from.Close() // Which ends the reader, and so this loop.
		}
	}
	_ = to.Close()
}

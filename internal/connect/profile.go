package connect

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/client-go/rest"

	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/profile"
	"example.com/bootstrap/internal/state"
)

// Profile finds out what a cluster has already, and gives up after limit.
func Profile(ctx context.Context, config *rest.Config, limit time.Duration) (*profile.Profile, error) {
	client, err := kube.NewClient(config, kube.Hooks{})
	if err != nil {
		return nil, err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	// A credential plugin that hangs ignores the context, so the read runs in a goroutine that can be abandoned.
	var cluster *profile.Profile
	done := make(chan error, 1)
	go func() {
		var err error
		cluster, err = profile.Read(ctx, client, func(ctx context.Context) (installed []string, err error) {
			records, err := (&state.Store{Client: client, Namespace: "kube-system", Name: "default"}).Load(ctx)
			for name, rec := range records {
				if rec.Installed() {
					installed = append(installed, name)
				}
			}
			return installed, err
		})
		done <- err
	}()
	select {
	case err := <-done:
		if !errors.Is(err, context.DeadlineExceeded) {
			return cluster, err
		}
	case <-ctx.Done():
	}
	return nil, fmt.Errorf("it gave no answer within %s", limit)
}

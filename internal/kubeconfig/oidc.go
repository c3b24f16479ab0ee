package kubeconfig

import (
	"errors"
	"fmt"
	"net/http"

	// The provider registers itself for the whole process, so only the command line may import this package.
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc"
	"k8s.io/client-go/rest"
)

// useOIDC makes a config with the oidc auth provider word a failure to get a token as client-go words that of an
// exec plugin. Such an error ends the run at once, where it would otherwise pass for a server that is not up yet.
func useOIDC(config *rest.Config) error {
	if config.AuthProvider == nil || config.AuthProvider.Name != "oidc" {
		return nil
	}
	provider, err := rest.GetAuthProvider(config.Host, config.AuthProvider, config.AuthConfigPersister)
	if err != nil {
		return fmt.Errorf("the oidc auth provider: %w", err)
	}
	config.AuthProvider = nil
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		authenticated := provider.WrapTransport(roundTripperFunc(func(request *http.Request) (*http.Response, error) {
			response, err := next.RoundTrip(request)
			if err != nil {
				return nil, sendError{err}
			}
			return response, nil
		}))
		return roundTripperFunc(func(request *http.Request) (*http.Response, error) {
			response, err := authenticated.RoundTrip(request)
			if unsent, ok := errors.AsType[sendError](err); ok {
				return nil, unsent.error
			}
			if err != nil {
				return nil, fmt.Errorf("getting credentials: oidc: %w", err)
			}
			return response, nil
		})
	})
	return nil
}

// sendError marks an error of the request to the API server, as opposed to one of the auth provider.
type sendError struct{ error }

type roundTripperFunc func(*http.Request) (*http.Response, error)

func (f roundTripperFunc) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

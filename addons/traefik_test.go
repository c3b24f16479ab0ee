package addons_test

import "testing"

const traefik = "Deployment/traefik"

func TestTraefik(t *testing.T) {
	usual, every := render(t, defaults), everyOption(t)

	t.Run("redirects to the Service's port unless told not to", func(t *testing.T) {
		usual.wantArgs(t, traefik, "--entrypoints.web.http.redirections.entrypoint.to=:443")
		every.wantNoArg(t, traefik, "--entrypoints.web.http.redirections")
	})
	t.Run("serves Ingresses with no class only as the default", func(t *testing.T) {
		usual.want(t, "IngressClass/traefik", "metadata.annotations", `{ingressclass.kubernetes.io/is-default-class: "true"}`)
		usual.wantNoArg(t, traefik, "--providers.kubernetesingress.ingressclass")
		every.want(t, "IngressClass/public", "metadata.annotations", `{ingressclass.kubernetes.io/is-default-class: "false"}`)
		every.wantArgs(t, traefik, "--providers.kubernetesingress.ingressclass=public")
	})
	t.Run("trusts only the given proxies, on both ports", func(t *testing.T) {
		for _, flag := range []string{"web.forwardedheaders", "web.proxyprotocol", "websecure.forwardedheaders", "websecure.proxyprotocol"} {
			usual.wantNoArg(t, traefik, "--entrypoints."+flag)
			every.wantArgs(t, traefik, "--entrypoints."+flag+".trustedips=192.0.2.1/32,2001:db8::/64")
		}
	})
	t.Run("logs as told", func(t *testing.T) {
		usual.wantNoArg(t, traefik, "--accesslog")
		every.wantArgs(t, traefik, "--log.level=WARN", "--log.format=json", "--accesslog.format=json")
	})
	t.Run("has the Service that it is told to", func(t *testing.T) {
		usual.want(t, "Service/traefik", "spec.type", "LoadBalancer")
		every.want(t, "Service/traefik", "metadata.annotations", "{metallb.io/address-pool: public}")
		every.want(t, "Service/traefik", "spec", `{type: LoadBalancer, externalTrafficPolicy: Local, loadBalancerClass: example.com/edge,
  loadBalancerSourceRanges: [192.0.2.0/24], selector: {app.kubernetes.io/name: traefik},
  ports: [{name: web, port: 80, targetPort: web, nodePort: 30080}, {name: websecure, port: 443, targetPort: websecure, nodePort: 30443}]}`)
	})
}

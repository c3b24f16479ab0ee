//go:build tools

// Package crdgen pins the API packages from which generate.sh makes the
// built-in addons' CRDs. The imports keep them in go.mod.
package crdgen

import (
	_ "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"                           // Order, Challenge
	_ "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"                    // Certificate, Issuer, ...
	_ "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"       // Prometheus, ServiceMonitor, ...
	_ "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1alpha1" // ScrapeConfig, ...
)

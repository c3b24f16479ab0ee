description: TLS certificates
version: v1.21.3
namespace: cert-manager

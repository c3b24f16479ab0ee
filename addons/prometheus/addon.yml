description: Monitoring
version: v0.94.2
namespace: monitoring

# An image that holds bootstrap and nothing else.
#
#   docker build -t bootstrap .
#
# With no registry at hand, take the static binary that `make build` leaves in bin/:
#
#   docker build -t bootstrap --target prebuilt .

FROM scratch AS base
# There is no mkdir here, so this copy also makes the one writable folder, for the download cache.
COPY --chown=65532:65532 LICENSE NOTICE /home/bootstrap/
ENV HOME=/home/bootstrap TMPDIR=/home/bootstrap PATH=/opt/bootstrap SSL_CERT_FILE=/opt/bootstrap/ca-certificates.crt
WORKDIR /config
USER 65532:65532
ENTRYPOINT ["bootstrap"]
CMD ["--help"]

# This stands before the compiler's stage, since the classic builder builds every stage up to its target.
FROM base AS prebuilt
# The API server's CA comes with the kubeconfig or the pod. Only downloads over HTTPS need
# the public ones, so the bundle is optional: copy yours to bin/ca-certificates.crt.
COPY bin/bootstrap bin/ca-certificates.cr[t] /opt/bootstrap/

FROM golang:1.26 AS compiler
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY *.go ./
COPY addons addons
COPY cmd cmd
COPY internal internal
ARG VERSION
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X example.com/bootstrap/internal/cli.version=$VERSION" ./cmd/bootstrap

FROM base
COPY --from=compiler /src/bootstrap /etc/ssl/certs/ca-certificates.crt /opt/bootstrap/

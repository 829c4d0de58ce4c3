FROM --platform=$BUILDPLATFORM golang:1.26 AS build
ARG TARGETOS TARGETARCH
ARG VERSION=dev
ENV GOTOOLCHAIN=auto
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /out/unstale . \
    && mkdir -p /out/lib/unstale

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/unstale /usr/bin/unstale
COPY --from=build --chown=65532:65532 /out/lib /var/lib
USER 65532:65532
ENV UNSTALE_STATE_DIR=/var/lib/unstale
VOLUME /var/lib/unstale
# Mount rules.toml here, where every command looks for it.
WORKDIR /etc/unstale
EXPOSE 9337
ENTRYPOINT ["/usr/bin/unstale"]
CMD ["run"]

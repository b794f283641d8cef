ARG BUILD_IMAGE=docker.io/library/rust:1.95-bookworm@sha256:6258907abe69656e41cd992e0b705cdcfabcbbe3db374f92ed2d47121282d4a1
# Brings glibc and the CA roots, and no shell.
ARG RUNTIME_IMAGE=gcr.io/distroless/cc-debian13:nonroot@sha256:e792ab3d241a468a4fd7519ddbbebe66b49b5f365771716ea688ad40b6c6f1c2

FROM ${BUILD_IMAGE} AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked --bin vbcdx-forgejo

FROM ${RUNTIME_IMAGE}
LABEL org.opencontainers.image.title="vbcdx-forgejo" \
      org.opencontainers.image.description="An MCP server for Forgejo that reads back every write" \
      org.opencontainers.image.licenses="MIT"
COPY --from=build /source/target/release/vbcdx-forgejo /usr/local/bin/vbcdx-forgejo
COPY LICENSE /usr/share/doc/vbcdx-forgejo/LICENSE
# By number, so that Kubernetes can check runAsNonRoot.
USER 65532:65532
ENV VBCDX_FORGEJO_HTTP_HOST=0.0.0.0
EXPOSE 8080
HEALTHCHECK --interval=30s --timeout=5s --start-period=5s CMD ["/usr/local/bin/vbcdx-forgejo", "healthcheck"]
ENTRYPOINT ["/usr/local/bin/vbcdx-forgejo"]
CMD ["serve"]

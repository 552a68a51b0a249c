# The operator and the kubectl plugin. YashanDB's C client and ODBC driver are not included: see docs/install.md.

# The base's C library has to be at least as new as the builder's.
ARG BUILD_IMAGE=rust:1.95-bookworm
ARG BASE_IMAGE=debian:bookworm-slim

FROM ${BUILD_IMAGE} AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path . --root /out

FROM ${BASE_IMAGE} AS base
# The driver manager is built into the operator, but an ODBC driver may link to libodbcinst to read its settings.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libodbcinst2 libssl3 \
    && rm -rf /var/lib/apt/lists/*

FROM base AS runtime
LABEL org.opencontainers.image.title="ystream-operator" \
      org.opencontainers.image.licenses="Apache-2.0"
# The C client, which the ODBC driver uses too, loads OpenSSL under names that only Debian's development package has.
# Copies of its own, on LD_LIBRARY_PATH, come first.
RUN set -e; for name in ssl crypto; do \
        ln -s /usr/lib/*/lib$name.so.3 /usr/lib/lib$name.so; test -e /usr/lib/lib$name.so; \
    done
COPY --from=build /out/bin/ystream-operator /out/bin/kubectl-ystream /usr/local/bin/
COPY LICENSE /usr/share/doc/ystream-operator/LICENSE
ENV PATH=/usr/local/bin:/usr/bin:/bin \
    LD_LIBRARY_PATH=/opt/yashandb/lib \
    YSTREAM_ODBC_DRIVER=/opt/yashandb/lib/libyas_odbc.so
# A number, so that Kubernetes can check runAsNonRoot. Only /tmp has to be writable.
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["ystream-operator"]
CMD ["run"]

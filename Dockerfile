# Hostler, with the toolchains that its agents' sandboxes show: Node from this base, Python from Debian.
FROM node:24-trixie-slim

# Add what your Projects' `setup` and `verify` need. Anything under /usr is visible in the sandbox.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        bubblewrap build-essential ca-certificates curl git procps ripgrep tini \
        python-is-python3 python3-dev python3-pip python3-venv \
    && rm -rf /var/lib/apt/lists/*

COPY . /tmp/source
ARG EXTRAS=codex,temporal
RUN python3 -m venv /opt/hostler \
    && /opt/hostler/bin/pip install --no-cache-dir --constraint /tmp/source/constraints.txt "/tmp/source[$EXTRAS]" \
    && ln -s /opt/hostler/bin/hostler /usr/local/bin/hostler \
    && rm -rf /tmp/source

RUN useradd --create-home --uid 10001 hostler \
    && install --directory --owner hostler --group hostler /data

USER hostler
WORKDIR /data
VOLUME /data
# HOSTLER_LISTEN is read only while there is no config. Set-up writes it there.
ENV HOSTLER_CONFIG=/data/hostler.toml HOSTLER_LISTEN=0.0.0.0:8477 LANG=C.UTF-8
EXPOSE 8477
HEALTHCHECK --interval=30s --timeout=5s --start-period=30s \
    CMD ["curl", "--fail", "--silent", "--noproxy", "*", "http://127.0.0.1:8477/healthz"]

# tini passes SIGTERM to Hostler alone, which pauses its Runs. With -s it reaps under Fly's own init too.
ENTRYPOINT ["tini", "-s", "--", "hostler"]
CMD ["serve"]

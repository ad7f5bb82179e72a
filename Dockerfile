# Both stages share one base, so the virtual environment finds the Python that made it.
FROM debian:trixie-slim AS build
# Debian keeps only the current version of a package, so a pin breaks at each security update.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates python3-venv \
    && rm -rf /var/lib/apt/lists/*
COPY pyproject.toml README.md LICENSE /src/
COPY sweeper /src/sweeper
COPY browser /src/browser
COPY judge /src/judge
COPY fixtures /src/fixtures
RUN python3 -m venv /opt/sweeper \
    && /opt/sweeper/bin/pip install --no-cache-dir /src

FROM debian:trixie-slim
# libgomp1 is for the embedded judge: the llama.cpp wheel links to it. Without the fonts, a
# screenshot shows Japanese, Hindi, Thai and emoji as boxes.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends \
        ca-certificates chromium-headless-shell libgomp1 python3 tini \
        fonts-noto-cjk fonts-noto-color-emoji fonts-noto-core \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 10001 sweeper \
    && useradd --uid 10001 --gid 10001 --no-create-home --home-dir /tmp sweeper \
    && install -d -o 10001 -g 10001 /checkpoints /cache
COPY --from=build /opt/sweeper /opt/sweeper
# With a read-only root, /tmp is the only place left for what libraries keep in a home.
ENV PATH=/opt/sweeper/bin:$PATH \
    HOME=/tmp \
    SWEEPER_RUNS_DIR=/checkpoints \
    SWEEPER_CACHE=/cache
WORKDIR /config
VOLUME ["/checkpoints", "/cache"]
USER 10001:10001
ENTRYPOINT ["tini", "--", "sweeper"]
# Without a suite a plain `run` measures the demo and exits 0; --auto-resume refuses.
CMD ["run", "--auto-resume"]

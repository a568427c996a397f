FROM python:3.11-slim AS build
# Such as --build-arg EXTRAS=mcp,local
ARG EXTRAS=""
WORKDIR /source
RUN python -m venv /opt/footnote
COPY requirements.txt .
RUN grep == requirements.txt > pins.txt && /opt/footnote/bin/pip install --no-cache-dir -r pins.txt
COPY . .
RUN /opt/footnote/bin/pip install --no-cache-dir -c pins.txt ".${EXTRAS:+[$EXTRAS]}"

FROM python:3.11-slim
# The library clones repositories with git, which needs ssh for addresses such as git@host:team/wiki.git.
RUN apt-get update && apt-get install --yes --no-install-recommends git openssh-client \
    && rm -rf /var/lib/apt/lists/*
RUN useradd --create-home --uid 10001 footnote && install -d -o footnote -g footnote /data
COPY --from=build /opt/footnote /opt/footnote
ENV PATH=/opt/footnote/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    FOOTNOTE_DATA_DIR=/data \
    FOOTNOTE_MODEL_DIR=/data/model \
    FOOTNOTE_HEALTH_PORT=8080
USER 10001
WORKDIR /home/footnote
VOLUME /data
HEALTHCHECK --interval=30s --timeout=10s --start-period=60s \
    CMD ["python", "-c", "import http.client as h, agent_core.settings as s; c = h.HTTPConnection('127.0.0.1', s.load_settings().health_at); c.request('GET', '/healthz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["footnote"]
CMD ["run"]

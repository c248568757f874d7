# The server. Runners belong on the machines that measure: see deploy/firstbad-runner.service.
FROM python:3.12-slim

WORKDIR /src
COPY . .
RUN pip install --no-cache-dir --constraint requirements-dev.txt . \
    && useradd --system --create-home --home-dir /data firstbad

# Without DATABASE_URL, the SQLite file is here. Mount a volume, or it goes with the container.
USER firstbad
WORKDIR /data
VOLUME /data
ENV PORT=8080
EXPOSE 8080
HEALTHCHECK CMD ["python", "-c", "import os, urllib.request as r; r.urlopen(f'http://127.0.0.1:{os.environ[\"PORT\"]}/healthz')"]
CMD ["firstbad", "serve"]

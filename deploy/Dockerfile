# From the repository's root: docker build -f deploy/Dockerfile -t hmsync-relay .
FROM python:3.13-slim AS build
WORKDIR /src
COPY deploy/requirements.txt ./
RUN python -m venv /opt/hmsync && /opt/hmsync/bin/pip install --no-cache-dir -r requirements.txt
COPY pyproject.toml README.md ./
COPY client client
COPY server server
COPY shared shared
RUN /opt/hmsync/bin/pip install --no-cache-dir --no-deps . && rm /opt/hmsync/bin/hmsync

FROM python:3.13-slim
RUN useradd --uid 10001 --no-create-home relay && install -d -o relay -m 700 /data
COPY --from=build /opt/hmsync /opt/hmsync
ENV PATH=/opt/hmsync/bin:$PATH HMSYNC_RELAY_DATA=/data SQLITE_TMPDIR=/data
USER 10001
VOLUME /data
EXPOSE 8750
HEALTHCHECK CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8750/readyz')"]
ENTRYPOINT ["hmsync-relay"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8750"]

# Untested: this has not been built with a Docker engine. See docs/operations.md.
FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml requirements.lock README.md LICENSE ./
COPY clew clew
RUN python -m venv /opt/clew && /opt/clew/bin/pip install --no-cache-dir --constraint requirements.lock ".[pdf,postgres]"

FROM python:3.11-slim
RUN useradd --create-home --uid 1000 clew \
    && install --directory --owner clew --group clew --mode 700 /data /cache
COPY --from=build /opt/clew /opt/clew
USER clew
WORKDIR /home/clew
# The models are downloaded into /cache at the first start.
ENV PATH=/opt/clew/bin:$PATH CLEW_HOME=/data XDG_CACHE_HOME=/cache
VOLUME ["/data", "/cache"]
EXPOSE 7439
HEALTHCHECK --start-period=120s \
    CMD ["python", "-c", "import urllib.request as http; http.urlopen('http://127.0.0.1:7439/healthz', timeout=5)"]
ENTRYPOINT ["clew"]
CMD ["serve", "--host", "0.0.0.0", "--port", "7439"]

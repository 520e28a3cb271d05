# Every download happens in this first stage, so the server starts with no network.
FROM python:3.11-slim-bookworm AS exporter
COPY . /source
RUN python -m venv /opt/affetto
RUN /opt/affetto/bin/pip install --no-cache-dir '/source[server]'
RUN /opt/affetto/bin/affetto export -o /opt/repository && chmod -R a+rX /opt/repository

FROM python:3.11-slim-bookworm
RUN useradd --create-home --uid 10001 affetto && install -d -o affetto /home/affetto/.cache
COPY --from=exporter /opt /opt
USER 10001
ENV PATH=/opt/affetto/bin:$PATH
EXPOSE 8001 8002 8080
ENTRYPOINT ["affetto", "serve", "--host=0.0.0.0"]
CMD ["--repository=/opt/repository"]

FROM nvcr.io/nvidia/tritonserver:26.09-py3
COPY . /source
# The Python package must be the image's own TensorRT, or Triton cannot load what it builds.
RUN version=$(basename "$(realpath /usr/lib/x86_64-linux-gnu/libnvinfer.so.??)" | cut -d. -f3-5) \
    && pip install --no-cache-dir '/source[server]' "tensorrt==${version}.*" \
    && useradd --create-home --uid 10001 affetto && install -d -o affetto /home/affetto/.cache
USER 10001
EXPOSE 8001 8002 8080
ENTRYPOINT ["/source/deploy/docker/start-gpu"]

# NVIDIA's Triton with its own backends: the stage `cpu` serves the graphs with ONNX Runtime, and
# the stage `gpu` with TensorRT. The image is built on CUDA 13, so `gpu` needs driver 580 or later.
# Every download happens here, so the server starts with no network.
FROM nvcr.io/nvidia/tritonserver:26.09-py3 AS base
# The image's own PYTHONPATH would put its numpy before ours.
ENV PYTHONPATH= PATH=/opt/affetto/bin:$PATH
RUN apt-get update && apt-get install --yes --no-install-recommends g++ python3-venv \
    && rm -rf /var/lib/apt/lists/* && /usr/bin/python3 -m venv /opt/affetto \
    && useradd --create-home --uid 10001 affetto && install -d -o affetto /home/affetto/.cache
COPY . /source
RUN pip install --no-cache-dir '/source[server]' \
    && python3 -c "import numpy; assert numpy.__version__.startswith('1.'), numpy.__file__"
EXPOSE 8001 8002 8080

FROM base AS cpu
RUN affetto export -o /opt/repository && chmod -R a+rX /opt/repository && rm -rf /root/.cache
USER 10001
ENTRYPOINT ["affetto", "serve", "--target=onnx-native", "--host=0.0.0.0"]
CMD ["--repository=/opt/repository"]

FROM base AS gpu
# Only the bindings, which then use the image's own TensorRT. Triton could load no other's plans.
RUN version=$(basename "$(realpath /usr/lib/x86_64-linux-gnu/libnvinfer.so.??)" | cut -d. -f3-5) \
    && pip install --no-cache-dir --no-deps polygraphy \
        "tensorrt-cu13==${version}.*" "tensorrt-cu13-bindings==${version}.*" \
    && python3 -c "import tensorrt"
RUN affetto export --precision fp32 -o /opt/repository \
    && chmod -R a+rX /opt/repository && rm -rf /root/.cache
RUN find /source /opt/repository -type f -print0 | sort -z | xargs -0 cat | sha256sum \
    | cut -c1-12 > /opt/image-id
USER 10001
ENTRYPOINT ["/source/deploy/docker/start-gpu"]

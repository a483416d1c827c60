# One image for CPU and CUDA: torch's wheel brings the CUDA libraries, and the host brings the driver.
#   docker build --platform linux/amd64 -f docker/Dockerfile -t vocallearn .
FROM python:3.11-slim

# Triton compiles its launcher at run time.
RUN apt-get update && apt-get install -y --no-install-recommends gcc libc6-dev && rm -rf /var/lib/apt/lists/*
COPY . /source
RUN pip install --no-cache-dir /source && rm -rf /source

ENV VOCALLEARN_CACHE=/project/.cache HF_HOME=/project/.cache/huggingface MPLCONFIGDIR=/tmp/matplotlib
# For a user that the image has no entry for.
ENV HOME=/tmp USER=vocallearn NUMBA_CACHE_DIR=/project/.cache/numba
WORKDIR /project
ENTRYPOINT ["vocallearn"]
CMD ["train"]

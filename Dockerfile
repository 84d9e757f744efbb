FROM python:3.11-slim

RUN apt-get update \
    && apt-get install -y --no-install-recommends fonts-noto-core fonts-noto-cjk \
    && rm -rf /var/lib/apt/lists/*

COPY . /source
RUN pip install --no-cache-dir -c /source/constraints.txt "/source[postgres]" \
    && useradd --create-home subskill \
    && install -d -o subskill /data

USER subskill
ENV SUBSKILL_DATA_DIR=/data
CMD ["subskill", "web", "--host", "0.0.0.0"]

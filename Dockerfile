FROM python:3.11-slim

RUN apt-get update \
    && apt-get install -y --no-install-recommends fonts-noto-core fonts-noto-cjk \
    && rm -rf /var/lib/apt/lists/*

COPY . /source
RUN pip install --no-cache-dir -c /source/constraints.txt "/source[postgres,s3]" \
    && useradd --create-home subskill \
    && install -d -o subskill -m 700 /data

USER subskill
WORKDIR /home/subskill
ENV SUBSKILL_DATA_DIR=/data
EXPOSE 8000
CMD ["subskill", "web", "--host", "0.0.0.0"]

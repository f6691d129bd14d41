FROM python:3.14-slim-trixie AS build
RUN python -m venv /opt/anabranch
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY app app
COPY migrations migrations
COPY workers workers
RUN /opt/anabranch/bin/pip install --no-cache-dir --constraint constraints.txt '.[server]'

FROM python:3.14-slim-trixie
COPY --from=build /opt/anabranch /opt/anabranch
RUN useradd --uid 10001 --create-home anabranch && install -d -o anabranch /var/cache/anabranch
ENV PATH=/opt/anabranch/bin:$PATH NUMBA_CACHE_DIR=/var/cache/anabranch PYTHONUNBUFFERED=1
USER 10001
WORKDIR /home/anabranch
EXPOSE 8000
CMD ["anabranch", "--help"]

# The four images of compose.yaml. The base must be Debian 12, whose packages the lab is tested with.
ARG BASE_IMAGE=debian:12-slim

FROM ${BASE_IMAGE} AS base
COPY deploy/install-packages.sh /deploy/


FROM base AS redis
RUN sh /deploy/install-packages.sh redis-server
COPY deploy/redis.sh /deploy/
USER redis
CMD ["sh", "/deploy/redis.sh"]


FROM base AS database
# Debian would make a cluster now, and every copy of the image would share it.
RUN mkdir /etc/postgresql-common && echo "create_main_cluster = false" >/etc/postgresql-common/createcluster.conf \
    && sh /deploy/install-packages.sh postgresql-15
ENV PATH=/usr/lib/postgresql/15/bin:/usr/bin:/bin
ENV PGHOST=/tmp
COPY deploy/database.sh /deploy/
USER postgres
STOPSIGNAL SIGINT
CMD ["sh", "/deploy/database.sh"]


FROM base AS dependencies
RUN sh /deploy/install-packages.sh ca-certificates python3-venv
ENV PATH=/opt/lab/bin:/usr/sbin:/usr/bin:/sbin:/bin LANG=C.UTF-8
WORKDIR /source
COPY pyproject.toml requirements.txt ./
# At their pins, without the tests' tools.
RUN python3 -m venv /opt/lab \
    && python3 -c "import tomllib; print(*tomllib.load(open('pyproject.toml', 'rb'))['project']['dependencies'], sep='\n')" >needed.txt \
    && /opt/lab/bin/pip install --quiet --no-cache-dir --requirement needed.txt --constraint requirements.txt


FROM dependencies AS wheel
COPY . .
RUN pip wheel --quiet --no-cache-dir --no-deps --wheel-dir /wheel .


FROM dependencies AS web
COPY --from=wheel /wheel /wheel
RUN pip install --quiet --no-cache-dir --no-deps --no-index /wheel/*.whl
ENV HOME=/tmp
USER 1999999999:1999999999
ENTRYPOINT ["sandbox-lab"]
CMD ["web", "--host=0.0.0.0"]


FROM dependencies AS runner
RUN sh /deploy/install-packages.sh bpftrace docker.io iproute2 libseccomp2 nftables podman runc runsc
COPY --from=wheel /wheel /wheel
RUN pip install --quiet --no-cache-dir --no-deps --no-index /wheel/*.whl
COPY deploy/runner.sh deploy/runner_health.py /deploy/
ENV LAB_DATA_DIR=/var/lib/sandbox-lab
ENTRYPOINT ["sh", "/deploy/runner.sh", "sandbox-lab"]
CMD ["runner"]

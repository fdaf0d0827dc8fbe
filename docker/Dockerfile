FROM postgres:18-trixie

COPY --from=python:3.14-slim-trixie /usr/local /opt/python
COPY . /usr/src/metraz
RUN PYTHON=/opt/python/bin/python3.14 sh /usr/src/metraz/docker/install.sh

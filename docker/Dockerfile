FROM postgres:18-trixie

COPY . /usr/src/metraz
RUN sh /usr/src/metraz/docker/install.sh

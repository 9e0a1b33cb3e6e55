# rasterd on the CPU. From the top of the repository:
#
#   docker build -f docker/Dockerfile -t rasterd:cpu .
#   docker run --rm -p 127.0.0.1:8080:8080 rasterd:cpu
FROM debian:12-slim AS build
COPY . /src
RUN /src/scripts/package

FROM debian:12-slim
RUN --mount=from=build,source=/src,target=/src /src/docker/install.sh /src/dist/rasterd_*.deb
ENV RASTERD_LISTEN=0.0.0.0:8080
USER 10001:10001
EXPOSE 8080
HEALTHCHECK --interval=15s --timeout=5s --start-period=2m CMD ["rasterd", "health"]
ENTRYPOINT ["rasterd"]

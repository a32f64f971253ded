FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
RUN CGO_ENABLED=0 GOOS=linux GOARCH=$TARGETARCH go build -trimpath -ldflags=-s -o /image/usr/bin/kingfleet ./cmd/kingfleet
RUN install -D -m 644 /etc/ssl/certs/ca-certificates.crt /image/etc/ssl/certs/ca-certificates.crt \
 && install -d -m 1777 /image/tmp \
 && install -d /data

FROM scratch
COPY --from=build /image /
COPY --from=build --chown=65532:65532 /data /data
USER 65532:65532
ENV KINGFLEET_DATA_DIR=/data KINGFLEET_HTTP=:8080 KINGFLEET_MQTT=:1883
VOLUME /data
EXPOSE 8080 1883
ENTRYPOINT ["/usr/bin/kingfleet"]
CMD ["serve"]

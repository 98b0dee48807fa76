# The operator's image. `make dist` builds the same content with no container tool.
FROM --platform=$BUILDPLATFORM docker.io/library/golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
ARG VERSION=0.0.0-dev
# "certified" makes the FIPS build.
ARG GOFIPS140=off
ENV CGO_ENABLED=0
RUN ldflags="-s -w -X github.com/winch-operator/winch/internal/version.Version=$VERSION" && \
    GOOS=linux GOARCH=$TARGETARCH go build -trimpath -ldflags "$ldflags" -o /out/winch ./cmd/winch && \
    GOOS=windows GOARCH=amd64 go build -trimpath -ldflags "$ldflags" -o /out/winch-agent.exe ./cmd/winch-agent

FROM scratch
ARG VERSION=0.0.0-dev
LABEL org.opencontainers.image.version=$VERSION
COPY --from=build /out/ /usr/local/bin/
COPY LICENSE /licenses/
USER 65532:65532
ENV PATH=/usr/local/bin
ENTRYPOINT ["/usr/local/bin/winch"]

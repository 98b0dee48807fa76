//go:build windows

// Pull asks containerd for an image, as the kubelet does: pull IMAGE [USER PASSWORD].
package main

import (
	"context"
	"log"
	"net"
	"os"

	"github.com/Microsoft/go-winio"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	cri "k8s.io/cri-api/pkg/apis/runtime/v1"
)

func main() {
	log.SetFlags(0)
	request := &cri.PullImageRequest{Image: &cri.ImageSpec{Image: os.Args[1]}}
	if login := os.Args[2:]; len(login) == 2 {
		request.Auth = &cri.AuthConfig{Username: login[0], Password: login[1]}
	}
	connection, err := grpc.Dial("containerd", grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
			return winio.DialPipeContext(ctx, `\\.\pipe\containerd-containerd`)
		}))
	if err == nil {
		_, err = cri.NewImageServiceClient(connection).PullImage(context.Background(), request)
	}
	if err != nil {
		log.Fatal(err)
	}
}

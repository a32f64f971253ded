package main

import (
	"context"
	"io"
	"net"
)

// A balancer stands in for a plain TCP load balancer: it hands connections to the nodes in turn.
type balancer struct {
	nodes []string
	addr  string
}

func (b *balancer) listen(ctx context.Context) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	b.addr = listener.Addr().String()
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	go func() {
		for turn := 0; ; turn++ {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go b.splice(client, turn)
		}
	}()
	return nil
}

// splice passes over the nodes that are down.
func (b *balancer) splice(client net.Conn, turn int) {
	defer client.Close()
	for i := range b.nodes {
		node, err := net.Dial("tcp", b.nodes[(turn+i)%len(b.nodes)])
		if err != nil {
			continue
		}
		go func() {
			_, _ = io.Copy(node, client)
			_ = node.Close()
		}()
		_, _ = io.Copy(client, node)
		return
	}
}

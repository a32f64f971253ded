package uplink

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"
)

var validID = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._:-]{0,127}$`)

// CheckID refuses an id that could not be a level of a topic. kind is "device" or "gateway".
func CheckID(kind, id string) error {
	if !validID.MatchString(id) {
		return fmt.Errorf("%s id is %q; use 1 to 128 of A-Z a-z 0-9 . _ : - and begin with a letter or digit", kind, id)
	}
	return nil
}

// schemes maps each spelling to the one that configuration documents use.
var schemes = map[string]string{
	"tcp": "tcp", "mqtt": "tcp", "ssl": "ssl", "tls": "ssl", "mqtts": "ssl",
	"ws": "ws", "wss": "wss", "http": "http", "https": "https",
}

// ParseAddress reads a host:port, which means plain MQTT, or a URL.
func ParseAddress(address string) (*url.URL, error) {
	text := address
	if !strings.Contains(text, "://") {
		text = "tcp://" + text
	}
	u, err := url.Parse(text)
	if err == nil && u.Hostname() != "" && u.User == nil {
		u.Scheme = schemes[u.Scheme]
		if u.Scheme != "" && (!isSocket(u) || u.Port() != "" && strings.Trim(u.Path, "/") == "") {
			return u, nil
		}
	}
	return nil, fmt.Errorf("server address is %q; give a host and port, such as 127.0.0.1:1883, or a URL such as ssl://host:8883, wss://host/mqtt or https://host", address)
}

// IsHTTP reports whether u is for HTTP, and so not for MQTT.
func IsHTTP(u *url.URL) bool { return u.Scheme == "http" || u.Scheme == "https" }

func isSocket(u *url.URL) bool { return u.Scheme == "tcp" || u.Scheme == "ssl" }

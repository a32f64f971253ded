package worker

import (
	"path"
	_ "time/tzdata" // time.LoadLocation must not depend on the machine

	"github.com/traefik/yaegi/stdlib"

	"github.com/kingfleet/kingfleet/scheduler/script/internal/api"
	"github.com/kingfleet/kingfleet/scheduler/script/internal/compile"
)

// allowed lists the standard packages that a script may import. None of them
// lets it write a file, start a process or open a socket.
var allowed = []string{
	"bytes", "crypto/hmac", "crypto/sha256", "encoding/base64", "encoding/csv", "encoding/hex",
	"encoding/json", "errors", "fmt", "math", "math/rand", "net/url", "regexp", "sort", "strconv",
	"strings", "sync", "sync/atomic", "time", "unicode", "unicode/utf8",
}

func library(session *api.Session) compile.Library {
	lib := session.Library()
	for _, importPath := range allowed {
		lib[importPath] = stdlib.Symbols[importPath+"/"+path.Base(importPath)]
	}
	return lib
}
